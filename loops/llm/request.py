"""The body of a conversation's next request to one endpoint. Each message is encoded once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import orjson

from loops.llm import chat_wire, responses_wire
from loops.llm.draft import Draft
from loops.llm.quirks import Quirks
from loops.llm.types import Endpoint, Message, ToolSpec
from loops.text import clean_json

_INSIDE_MESSAGES = ("cache_control", "reasoning_content", "reasoning_details", "extra_content")


class Request:
    """Follows a list of messages that only grows. After any other change, make a new one."""

    def __init__(
        self,
        endpoint: Endpoint,
        quirks: Quirks,
        messages: list[Message],
        tools: Sequence[ToolSpec],
        sampling: Mapping[str, Any],
    ) -> None:
        self._sender, self._quirks, self._messages = endpoint.key, quirks, messages
        self._tools = {tool.name: tool for tool in tools}
        self._wire = responses_wire if endpoint.wire == "responses" or quirks.responses else chat_wire
        self.path: str = self._wire.PATH
        settings = quirks.allowed(self._wire.settings(sampling, tools, quirks))
        body = {"model": endpoint.model, "stream": True, **settings, self._wire.HISTORY: []}
        self._fields = list(body)
        self._parts = [_dumps(body).removesuffix(b"]}")]
        self.fixed_tokens = len(self._parts[0]) // 4
        # Claude caches only what is marked; Anthropic's own compatibility endpoint caches nothing.
        self._marks = (
            "claude" in endpoint.model.lower()
            and "api.anthropic.com" not in endpoint.base_url
            and "cache_control" not in quirks.omit
        )

    def body(self) -> bytes:
        count = len(self._messages)
        for position in range(len(self._parts) - 1, count):
            self._parts.append(self._encode(position, marked=self._marks and position == 0))
        if self._marks and count > 1:
            return b"".join([*self._parts[:-1], self._encode(count - 1, marked=True), b"]}"])
        return b"".join([*self._parts, b"]}"])

    def draft(self) -> Draft:
        """An empty answer in this request's format."""
        return self._wire.Reader(self._tools)

    def fields(self) -> list[str]:
        """The names that a refusal could be about."""
        body = self.body()
        return self._fields + [name for name in _INSIDE_MESSAGES if f'"{name}":'.encode() in body]

    def _encode(self, position: int, marked: bool) -> bytes:
        message = self._messages[position]
        if message.role == "system" and position and self._quirks.one_system_message:
            message = replace(message, role="user")
        elif message.role == "assistant" and not message.calls and not message.text.strip():
            message = replace(message, text="(no answer)")  # several providers refuse an empty turn
        items = self._wire.encode(message, message.extras.get(self._sender, {}), self._quirks, marked)
        if self._quirks.alternating and (side := _side(message)) and side == self._side_before(position):
            filler = Message("user" if side == "assistant" else "assistant", "…")
            items = self._wire.encode(filler, {}, self._quirks, False) + items
        return (b"," if position else b"") + _dumps(items)[1:-1]

    def _side_before(self, position: int) -> str:
        """The user must speak first, as if the model just had."""
        first = self._messages[0].role == "system"
        earlier = (self._messages[index] for index in range(position - 1, first - 1, -1))
        return next(filter(None, ("user" if each.role == "system" else _side(each) for each in earlier)), "assistant")


def _side(message: Message) -> str:
    """Chat templates that demand turns count neither calls nor their results."""
    return message.role if message.role in ("user", "assistant") and not message.calls else ""


def _dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=float)
    except orjson.JSONEncodeError:  # a lone surrogate
        return orjson.dumps(clean_json(value), default=float)
