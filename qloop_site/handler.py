"""Serves HTTP with Django's middleware and views, run in a few long-lived threads.

Django's own ASGI handler gives every request a new thread and database connection, and changes threads at each
middleware. Here a request changes threads once, and only `Later` and streams wait on the event loop.
"""

import asyncio
import contextvars
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import HttpResponseBase
from django.utils.translation import gettext as _

from loops.db import in_thread
from loops.errors import TooLarge
from loops.later import Later
from loops.refusing import FOR_PROGRAMS, Broken, refused

log = logging.getLogger(__name__)
# Apart, so that a person's page never waits behind a script's thousand requests.
_PAGE_THREADS, _API_THREADS = ThreadPoolExecutor(6, "qloop-pages"), ThreadPoolExecutor(4, "qloop-api")


def body_limit(path: str) -> int:
    return settings.MAX_IMPORT_BYTES if path.endswith(("/imports", "/import")) else settings.MAX_BODY_BYTES


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        limit = body_limit(scope["path"])
        size = int(dict(scope["headers"]).get(b"content-length", 0))
        received = 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = {"type": "http.request"} if size > limit else await receive()
            received += len(message.get("body", b""))
            return message if received <= limit else {"type": "http.request"}

        try:
            body = await self.read_body(receive_within_limit)
        except RequestAborted:
            return
        with body:
            request, response = self.create_request(scope, body)
            context = contextvars.copy_context()  # carries the request's language and time zone into `Later`
            if request:
                too_large = limit if max(size, received) > limit else 0
                answering = partial(context.run, self._answer, request, too_large)
                threads = _API_THREADS if request.path.startswith(FOR_PROGRAMS) else _PAGE_THREADS
                response = await asyncio.get_running_loop().run_in_executor(threads, answering)
            assert response
            if not (isinstance(response, Later) or response.streaming):
                await self.send_response(response, send)
                return
            sending = asyncio.create_task(self._send_slowly(response, send), context=context.copy())
            hang_up = asyncio.ensure_future(receive())
            try:
                await asyncio.wait((sending, hang_up), return_when=asyncio.FIRST_COMPLETED)
            finally:
                hang_up.cancel()
                sending.cancel()
            with suppress(asyncio.CancelledError):
                await sending

    def _answer(self, request: ASGIRequest, too_large: int) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=request.scope)
        try:
            if too_large:
                message = _("This is too large: the limit here is %(size)s MB.") % {"size": too_large // 2**20}
                return refused(request, TooLarge(message))
            return self.get_response(request)
        finally:
            request.close()
            signals.request_finished.send(sender=type(self))

    async def _send_slowly(self, response: HttpResponseBase, send: Any) -> None:
        if isinstance(later := response, Later):
            try:
                response = await later.settle()
            except Exception:
                log.exception("A request failed")
                response = await in_thread(later.refused, Broken())
        await self.send_response(response, send)
