"""What the connection form asks of an endpoint: its models, and proof that a tool call works."""

import asyncio
import uuid
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from loops.i18n import gettext as _
from loops.llm import clients, diagnosis, faults
from loops.llm.conversation import Conversation
from loops.llm.types import Attempt, Endpoint, Fault, Message, ToolSpec
from loops.text import clean

LIST_SECONDS = 15.0
PROOF_SECONDS = 120.0  # a local server may have to load the model first

_TOOL = ToolSpec(
    "report_status",
    "Report a status.",
    {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]},
)
_MESSAGES = (
    Message("system", "You answer by calling a tool."),
    Message("user", 'Call the tool report_status with the status "ready".'),
)


@dataclass(slots=True)
class ProbeResult:
    ok: bool
    message: str
    learned: dict[str, Any] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)


class _Recorder:
    def __init__(self, learned: dict[str, Any]) -> None:
        self.learned = learned
        self.attempts: list[Attempt] = []

    def on_text(self, text: str) -> None: ...

    def on_call(self, name: str, arguments: str) -> None: ...

    def on_notice(self, kind: str, **data: Any) -> None: ...

    def on_attempt(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)

    def on_learned(self, endpoint: Endpoint, learned: dict[str, Any]) -> None:
        self.learned = learned


async def list_models(endpoint: Endpoint) -> list[str]:
    if endpoint.wire == "demo":
        return [endpoint.model]
    endpoint = _apart(endpoint)
    await clients.warmed_up()
    try:
        async with asyncio.timeout(LIST_SECONDS), await clients.client_for(endpoint) as transport:
            return _model_names(b"".join([data async for data in await transport.open("models")]))
    except TimeoutError:
        raise Fault("stalled", f"No list of models within {LIST_SECONDS:g} seconds.", "passing") from None
    except Fault as fault:
        raise diagnosis.without_key(fault, endpoint.api_key) from None
    finally:
        await clients.close_clients(endpoint.key)


async def prove_tool_call(endpoint: Endpoint) -> ProbeResult:
    if endpoint.wire == "demo":
        return ProbeResult(True, _("The demo model is scripted and needs no connection."))
    endpoint = _apart(endpoint)
    recorder = _Recorder(endpoint.learned)
    ok = False
    try:
        async with asyncio.timeout(PROOF_SECONDS):
            answer = await Conversation(endpoint, _MESSAGES, [_TOOL], {}, recorder, max_attempts=1).ask()
    except TimeoutError:
        message = faults.describe("stalled", f"No answer within {PROOF_SECONDS:g} seconds.")
    except Fault as fault:
        message = faults.describe(fault.name, fault.words)
    else:
        ok = any(call.name == _TOOL.name and not call.problem for call in answer.message.calls)
        if ok:
            message = _("The connection works: the model called a tool.")
        else:
            message = _("The model answered, but made no usable tool call. Choose a model that can call tools.")
    finally:
        await clients.close_clients(endpoint.key)
    return ProbeResult(ok, message, recorder.learned, recorder.attempts)


def _apart(endpoint: Endpoint) -> Endpoint:
    """A probe has a client of its own, since its settings may never be saved, and no fallback to hide a fault."""
    return replace(endpoint, key=f"probe-{uuid.uuid4()}", fallback=None)


def _model_names(content: bytes) -> list[str]:
    try:
        listed = orjson.loads(content)
        models = listed if isinstance(listed, list) else listed["data"] or []
        return sorted({clean(model["id"]).removeprefix("models/") for model in models})
    except ValueError, LookupError, TypeError, AttributeError:
        raise diagnosis.of_answer(200, content, {}) from None
