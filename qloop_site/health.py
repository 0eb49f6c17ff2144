"""Whether qloop works, for probes; and a plain answer, for people and programs, while its database does not."""

import asyncio
import logging
import shutil
import uuid
from collections.abc import Callable

from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import resolve
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from loops import live
from loops.db import PASSING_FAULTS, in_thread
from loops.engine import process
from loops.errors import Refusal
from loops.later import Later
from loops.refusing import refused

log = logging.getLogger(__name__)
PROBES = ("/healthz", "/metrics")
PROBE_SECONDS = 3
LEAST_FREE_BYTES = 4 * 2**20


class Unavailable(Refusal):
    status = 503
    code = "unavailable"


class HealthMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # A probe comes over plain HTTP, to whatever name or address its target has.
        return resolve(request.path).func(request) if request.path in PROBES else self.get_response(request)

    def process_exception(self, request: HttpRequest, fault: Exception) -> HttpResponse | None:
        if not isinstance(fault, PASSING_FAULTS):
            return None
        log.error("The database refused a request: %s", str(fault).strip())
        vars(request).pop("actor", None)  # the navigation would need the database
        message = _("The database is away, busy or out of disk space. Try again in a moment.")
        response = refused(request, Unavailable(message))
        response["Retry-After"] = "5"
        return response


@require_safe
def healthz(request: HttpRequest) -> Later:
    return Later(_report)


async def _report() -> JsonResponse:
    """Anyone may ask, so it says which part fails and leaves the details to the log."""
    stored, layer = await asyncio.gather(_ask_database(), _ask_layer())
    engine = {"engine": process.engine.trouble or "ok"} if process.engine else {}
    parts = stored | engine | {"layer": layer}
    status = 200 if set(parts.values()) == {"ok"} else 503
    return JsonResponse(parts, status=status, headers={"Cache-Control": "no-store"})


async def _ask_database() -> dict[str, str]:
    try:
        lateness = await asyncio.wait_for(in_thread(process.scheduler_lateness), PROBE_SECONDS)
    except (DatabaseError, InterfaceError, TimeoutError) as fault:
        log.error("The database does not answer: %r", fault)
        return {"database": "it does not answer", "scheduler": "unknown"}
    full = settings.EMBEDDED and shutil.disk_usage(settings.DATA_DIR).free < LEAST_FREE_BYTES
    if lateness is None:
        scheduler = "no worker has started"
    else:
        scheduler = f"{lateness:.0f} s overdue" if lateness > process.OVERDUE_SECONDS else "ok"
    return {"database": "the disk is full" if full else "ok", "scheduler": scheduler}


async def _ask_layer() -> str:
    """News must make the whole way back. A new subscription takes a moment, so it is sent a few times."""
    group = f"probe.{uuid.uuid4().hex}"
    try:
        async with asyncio.timeout(PROBE_SECONDS), live.listening(group) as hear:
            for _try in range(10):
                await live.send(group, "probe")
                if await hear(0.2):
                    return "ok"
    except Exception as fault:
        log.error("The channel layer does not answer: %r", fault)
    return "it carries no news"
