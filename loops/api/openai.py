"""/v1: the team's profiles, as models that speak OpenAI's protocol."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import path, re_path
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from loops.access import Actor
from loops.api.base import as_json, read_json, token_auth
from loops.api.completion_request import CompletionRequest
from loops.chat import endpoint
from loops.chat.following import follow
from loops.chat.turn import was_cut
from loops.db import in_thread
from loops.errors import NotFound, Refusal, TooFast
from loops.later import Later
from loops.models import Profile, Run
from loops.validation import FieldRefusal, checked

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 502: "server_error"}


def _status(refusal: Refusal) -> int:
    return 429 if refusal.code == "daily_limit" else 400 if refusal.status == 422 else refusal.status


def _error(refusal: Refusal) -> bytes:
    kind = "insufficient_quota" if refusal.code == "daily_limit" else _TYPES.get(_status(refusal))
    field = next(iter(refusal.problems)) if isinstance(refusal, FieldRefusal) else None
    error = {"message": refusal.message, "type": kind or "invalid_request_error", "param": field, "code": refusal.code}
    return as_json({"error": error})


def _refused(refusal: Refusal) -> HttpResponse:
    """OpenAI's clients repeat a failed request unless told not to, and each repeat would be a paid run."""
    headers = {"Retry-After": "1"} if isinstance(refusal, TooFast) else {"X-Should-Retry": "false"}
    return HttpResponse(_error(refusal), "application/json", _status(refusal), headers=headers)


def _json(data: Any) -> HttpResponse:
    return HttpResponse(as_json(data), "application/json")


def _route(method: str, view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @csrf_exempt
    def guarded(request: HttpRequest, **arguments: str) -> HttpResponseBase:
        try:
            actor = token_auth(request)
            return (view if request.method == method else _unknown)(request, actor, **arguments)
        except Refusal as refusal:
            return _refused(refusal)

    return guarded


def _unknown(request: HttpRequest, actor: Actor, **arguments: str) -> HttpResponse:
    raise NotFound(_("qloop answers GET /v1/models and POST /v1/chat/completions. Choose chat completion."))


def _model(name: str, profile: Profile) -> dict[str, Any]:
    created = int(profile.current.created_at.timestamp()) if profile.current else 0
    return {"id": name, "object": "model", "created": created, "owned_by": "qloop"}


def list_models(request: HttpRequest, actor: Actor) -> HttpResponse:
    profiles = actor.all(Profile).filter(listed=True).select_related("current").only("name", "current__created_at")
    return _json({"object": "list", "data": [_model(each.name, each) for each in profiles.order_by("name")]})


def read_model(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    return _json(_model(name, endpoint.find_model(actor, name)[0]))


def _finish_reason(run: Run, has_main_reply: bool) -> str:
    """An agent's fallback text is not a finished answer, and nor is a main reply that was cut off."""
    unfinished = was_cut(run) if has_main_reply else run.status != Run.Status.COMPLETED
    return "length" if unfinished else "stop"


def _totals(run: Run) -> dict[str, Any]:
    tokens = {"prompt_tokens": run.input_tokens, "completion_tokens": run.output_tokens}
    cached = {"prompt_tokens_details": {"cached_tokens": run.cached_tokens}}
    return {
        "usage": tokens | {"total_tokens": sum(tokens.values())} | cached,
        "qloop": {"run": run.pk, "status": run.status, "reason": run.reason or None},
    }


class Completion:
    def __init__(self, asked: CompletionRequest, run: Run) -> None:
        self.asked, self.run = asked, run
        self.has_main_reply = bool(run.version and run.version.settings.get("output") == "capsule")

    def _body(self, kind: str, choice: dict[str, Any] | None, **more: Any) -> dict[str, Any]:
        head = {"id": f"chatcmpl-{self.run.pk}", "created": int(self.run.due_at.timestamp()), "model": self.asked.model}
        choices = [{"index": 0, "finish_reason": None} | choice] if choice else []
        return head | {"object": kind, "choices": choices} | more

    def _frame(self, choice: dict[str, Any] | None, **more: Any) -> bytes:
        return b"data: %b\n\n" % as_json(self._body("chat.completion.chunk", choice, **more))

    async def answer(self) -> HttpResponseBase:
        """The status waits for the first text, so that a failure before then is an HTTP error."""
        pieces = follow(self.run, as_written=bool(self.asked.stream) and self.has_main_reply)
        try:
            response = await (self._streamed(pieces) if self.asked.stream else self._whole(pieces))
        except Refusal as refusal:
            response = _refused(refusal)
        response["X-Request-Id"] = self.run.pk
        return response

    async def _whole(self, pieces: AsyncGenerator[str | Run]) -> HttpResponseBase:
        (run,) = [piece async for piece in pieces if isinstance(piece, Run)]
        reason = await in_thread(_finish_reason, run, self.has_main_reply)
        choice = {"message": {"role": "assistant", "content": run.reply}, "finish_reason": reason}
        return _json(self._body("chat.completion", choice, **_totals(run)))

    async def _streamed(self, pieces: AsyncGenerator[str | Run]) -> HttpResponseBase:
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(self._frames(await anext(pieces), pieces), "text/event-stream", headers=headers)

    async def _frames(self, piece: str | Run, pieces: AsyncGenerator[str | Run]) -> AsyncIterator[bytes]:
        async with aclosing(pieces):
            yield self._frame({"delta": {"role": "assistant", "content": ""}})
            try:
                while isinstance(piece, str):
                    yield self._frame({"delta": {"content": piece}}) if piece else b": still working\n\n"
                    piece = await anext(pieces)
            except Refusal as refusal:
                yield b"data: %b\n\n" % _error(refusal)
                return
        reason, totals = await in_thread(_finish_reason, piece, self.has_main_reply), _totals(piece)
        # Clients that did not ask for usage may not expect a frame without choices.
        apart = self.asked.stream_options and self.asked.stream_options.include_usage
        yield self._frame({"delta": {}, "finish_reason": reason}, **({} if apart else totals))
        yield (self._frame(None, **totals) if apart else b"") + b"data: [DONE]\n\n"


def complete(request: HttpRequest, actor: Actor) -> HttpResponse:
    asked = checked(CompletionRequest, read_json(request.body))
    asked.require_supported()
    return Later(Completion(asked, endpoint.start(actor, asked.model, asked.said(), asked.sampling())).answer)


urlpatterns = [
    path("models", _route("GET", list_models)),
    path("models/<path:name>", _route("GET", read_model)),
    path("chat/completions", _route("POST", complete)),
    re_path("", _route("GET", _unknown)),
]
