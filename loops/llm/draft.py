"""An answer while it streams in, and the message that it becomes. Each wire format fills it in its own way."""

import base64
import hashlib
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from loops.llm.arguments import before_written_call, calls_in_text, read_arguments
from loops.llm.types import Listener, Message, ToolCall, ToolSpec
from loops.text import clean, clean_json, estimate_tokens

CUT_OFF = "The call was cut off by the output token limit, so it was not run. Send a shorter one."
BROKEN = "The arguments are not a valid JSON object, so the call was not run. They began: "
# A tag in backticks is being talked about, not used.
_OPENING, _CLOSING = re.compile("<think>(?!`)"), re.compile("</think>(?!`)")


@dataclass(slots=True)
class DraftCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)

    def is_whole(self) -> bool:
        closed = bool(self.arguments) and self.arguments[-1].rstrip().endswith("}")
        return closed and read_arguments("".join(self.arguments)) is not None


class Draft:
    def __init__(self, tools: Mapping[str, ToolSpec]) -> None:
        self.tools = tools
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.calls: list[DraftCall] = []
        self.finish_reason = ""
        self.usage: dict[str, Any] = {}
        self._shown_text = 0
        self._shown_call = (0, 0)

    def take(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def extras(self) -> dict[str, Any]:
        """What must go back to the provider with this message."""
        return {}

    @property
    def begun(self) -> bool:
        return bool(self.text or self.reasoning or self.calls)

    def estimate_output(self) -> int:
        calls = [piece for call in self.calls for piece in (call.name, *call.arguments)]
        return estimate_tokens("".join([*self.text, *self.reasoning, *calls]))

    def show(self, listener: Listener) -> None:
        """Tells the listener what is new."""
        if _has_grown(len(self.text), self._shown_text):
            self._shown_text = len(self.text)
            text = _split_thinking(_joined(self.text))[1]
            if not text or not "<think>".startswith(text):
                listener.on_text(before_written_call(text) if self.tools else text)
        if self.calls:
            call = self.calls[-1]
            count, pieces = self._shown_call
            if count != len(self.calls) or _has_grown(len(call.arguments), pieces):
                self._shown_call = len(self.calls), len(call.arguments)
                listener.on_call(clean(call.name), _joined(call.arguments))

    def message(self, sender: str, used_ids: set[str]) -> Message:
        thought, text = _split_thinking(_joined(self.text))
        self.calls = [call for call in self.calls if call.name or call.arguments]
        if text and self.tools and not self.calls:
            text, written = calls_in_text(text.strip(), self.tools)
            self.calls = [DraftCall(name=name, arguments=[arguments]) for name, arguments in written]
        calls = tuple(self._finish(call, used_ids) for call in self.calls)
        reasoning = "\n".join(filter(None, (_joined(self.reasoning), thought))).strip()
        extras = self.extras()
        return Message("assistant", text, calls, "", reasoning, {sender: clean_json(extras)} if extras else {})

    def _finish(self, call: DraftCall, used_ids: set[str]) -> ToolCall:
        call.id = clean(call.id)
        if not call.id or call.id in used_ids:
            call.id = short_id(secrets.token_hex())
        used_ids.add(call.id)
        written = _joined(call.arguments)
        arguments = read_arguments(written)
        if self.finish_reason == "length" and (arguments is None or call is self.calls[-1]):
            problem = CUT_OFF
        else:
            problem = BROKEN + written[:200] if arguments is None else ""
        return ToolCall(call.id, clean(call.name) or "unnamed", arguments or {}, problem)


def short_id(seed: str) -> str:
    """Nine letters or digits, the one shape of id that every provider accepts."""
    return base64.b32encode(hashlib.sha256(seed.encode()).digest())[:9].decode()


def _has_grown(pieces: int, shown: int) -> bool:
    # A long text is shown in ever larger steps, so that showing it costs in proportion to its length.
    return pieces > shown + shown // 128


def _joined(pieces: list[str]) -> str:
    text = "".join(pieces)
    if not text.isascii():  # a surrogate pair may have been split between two pieces
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return clean(text)


def _split_thinking(text: str) -> tuple[str, str]:
    """The thinking and the visible text. Some chat templates swallow the opening tag."""
    if "think>" not in text:
        return "", text
    thoughts, visible = [], []
    first, *blocks = _OPENING.split(text)
    if _CLOSING.search(first):
        blocks.insert(0, first)
    else:
        visible.append(first)
    for block in blocks:
        thought, *after = _CLOSING.split(block, maxsplit=1)
        thoughts.append(thought.strip())
        visible += after
    return "\n".join(thoughts), "".join(visible).lstrip()
