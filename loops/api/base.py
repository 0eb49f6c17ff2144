"""What all API routes share: the token, the rate limit, JSON in and out, errors, and lists."""

import json
import time
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

import orjson
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_page
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer
from pydantic import BeforeValidator, Field

from loops.access import Actor
from loops.credits import MICRO
from loops.errors import NotFound, Refusal, TooFast
from loops.refusing import Unauthorized, refused
from loops.teams.tokens import actor_for_token
from loops.text import clean_json
from loops.validation import refusal_of

MAX_NESTING = 64
BURST, REQUESTS_A_SECOND = 2000, 200


class Request(HttpRequest):
    auth: Actor


class TokenAuth(HttpBearer):
    def __init__(self) -> None:
        super().__init__()
        self._buckets: dict[int, tuple[float, float]] = {}

    def __call__(self, request: HttpRequest) -> Actor:
        if actor := super().__call__(request):
            return actor
        raise Unauthorized(_("Send a valid API token as “Authorization: Bearer TOKEN”."))

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if actor := actor_for_token(token):
            self._count(hash(token))
        return actor

    def _count(self, key: int) -> None:
        now = time.monotonic()
        left, then = self._buckets.get(key, (BURST, now))
        left = min(left + (now - then) * REQUESTS_A_SECOND, BURST)
        if left < 1:
            message = _("Too many requests: a token may send %(burst)s at once, and %(rate)s a second after that.")
            raise TooFast(message % {"burst": BURST, "rate": REQUESTS_A_SECOND})
        self._buckets[key] = (left - 1, now)


def _no_such_number(name: str) -> None:
    raise ValueError(f"{name} is not a number in JSON")


def read_json(body: bytes) -> Any:
    too_deep = Refusal(_("The JSON is nested more than %(limit)s levels deep.") % {"limit": MAX_NESTING}, "too_deep")
    try:
        value = json.loads(body, parse_constant=_no_such_number)
    except RecursionError:
        raise too_deep from None
    except ValueError as fault:
        raise Refusal(_("The body is not JSON: %(problem)s") % {"problem": fault}, "bad_json") from None
    level = [value]
    for _depth in range(MAX_NESTING + 1):
        holders = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not (level := [inner for holder in holders for inner in holder]):
            return clean_json(value)
    raise too_deep


class JsonParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return read_json(request.body)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return value.isoformat() if isinstance(value, date) else float(Decimal(value))


def as_json(data: Any) -> bytes:
    return orjson.dumps(data, _plain, orjson.OPT_PASSTHROUGH_DATETIME)


class JsonRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return as_json(data)


token_auth = TokenAuth()
api = NinjaAPI(
    title="qloop",
    version="1",
    auth=token_auth,
    parser=JsonParser(),
    renderer=JsonRenderer(),
    docs_url=None,
    docs_decorator=cache_page(600),
)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return refused(request, refusal)


@api.exception_handler(Http404)
def _unknown(request: HttpRequest, fault: Http404) -> HttpResponse:
    return refused(request, NotFound(_("There is nothing at this address.")))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, fault: ValidationError) -> HttpResponse:
    """Names the field as the caller wrote it, without where it was and what the route calls its body."""
    errors = [each | {"loc": each["loc"][2 if each["loc"][0] == "body" else 1 :]} for each in fault.errors]
    return refused(request, refusal_of(errors))


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, fault: HttpError) -> HttpResponse:
    return refused(request, fault.__cause__ if isinstance(fault.__cause__, Refusal) else Refusal(str(fault)))


Credits = Annotated[float, BeforeValidator(lambda micro: micro / MICRO)]  # read from micro-credits
OrNull = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=2**31)


def listed(rows: QuerySet[Any], window: Window, show: Callable[[Any], Any] = lambda row: row) -> dict[str, Any]:
    return {"items": [show(row) for row in rows[window.offset : window.offset + window.limit]], "count": rows.count()}


def list_of(item: type[Any]) -> type[Schema]:
    """The schema of `listed`'s answer."""
    return type(f"{item.__name__}List", (Schema,), {"__annotations__": {"items": list[item], "count": int}})  # type: ignore[valid-type]


def answer(schema: type[Schema], value: Any, status: int = 200) -> HttpResponse:
    """A route's answer from inside `Later`."""
    return HttpResponse(as_json(schema.model_validate(value).model_dump()), "application/json", status)
