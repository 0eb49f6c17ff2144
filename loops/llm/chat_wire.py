"""The Chat Completions format, with the liberties that providers take with it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from loops.llm import diagnosis
from loops.llm.draft import Draft, DraftCall, short_id
from loops.llm.quirks import Quirks
from loops.llm.types import Message, ToolSpec

PATH = "chat/completions"
HISTORY = "messages"
# What Gemini takes in place of a signature, on a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_FINISH_REASONS = {"model_length": "length", "max_tokens": "length", "function_call": "tool_calls"}


def settings(sampling: Mapping[str, Any], tools: Sequence[ToolSpec], quirks: Quirks) -> dict[str, Any]:
    body = {"stream_options": {"include_usage": True}, **sampling}
    if quirks.max_completion_tokens and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if tools:
        if quirks.reasoning_off:
            body["reasoning_effort"] = "none"
        body["tools"] = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in tools
        ]
    return body


def encode(message: Message, extras: dict[str, Any], quirks: Quirks, marked: bool) -> list[dict[str, Any]]:
    wire_id = short_id if quirks.short_ids else str
    item: dict[str, Any] = {"role": message.role, "content": message.text}
    if marked and message.text:
        item["content"] = [{"type": "text", "text": message.text, "cache_control": {"type": "ephemeral"}}]
    if message.role == "tool":
        item["tool_call_id"] = wire_id(message.call_id)
    elif message.role == "assistant":
        if quirks.reasoning_required:
            item["reasoning_content"] = ""
        item |= quirks.allowed(extras.get("message", {}))
        if message.calls:
            item["tool_calls"] = [
                {
                    "id": wire_id(call.id),
                    "type": "function",
                    "function": {"name": call.name, "arguments": orjson.dumps(call.arguments).decode()},
                    **quirks.allowed(extras.get("calls", {}).get(call.id, {})),
                }
                for call in message.calls
            ]
            if quirks.signature_required:
                item["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    return [item]


class Reader(Draft):
    def __init__(self, tools: Mapping[str, ToolSpec]) -> None:
        super().__init__(tools)
        self._at_index: dict[int | None, DraftCall] = {}
        self._with_id: dict[str, DraftCall] = {}
        self._echo_reasoning = False
        self._details: list[Any] = []
        self._signature: Any = None

    def take(self, event: dict[str, Any]) -> None:
        if usage := event.get("usage") or (event.get("x_groq") and event["x_groq"].get("usage")):
            self.usage = dict(usage)  # running totals repeat, and the last one counts
        if event.get("error"):
            raise diagnosis.of_error(event)
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        if delta := choice.get("delta"):
            for piece in delta.get("tool_calls") or ():
                self._take_call(piece)
            if len(delta) > 1 or "tool_calls" not in delta:
                self._take_words(delta)
        if choice.get("error"):
            raise diagnosis.of_error(choice)
        if reason := choice.get("finish_reason"):
            self.finish_reason = _FINISH_REASONS.get(reason := reason.lower(), reason)

    def _take_words(self, delta: dict[str, Any]) -> None:
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            self.reasoning += [_text_of(part.get("thinking")) for part in content if "thinking" in part]
        if text := _text_of(content):
            self.text.append(text)
        if delta.get("reasoning_content") is not None:
            self._echo_reasoning = True
        if thought := _text_of(delta.get("reasoning_content") or delta.get("reasoning")):
            self.reasoning.append(thought)
        self._details += delta.get("reasoning_details") or ()
        self._signature = delta.get("extra_content") or self._signature

    def _take_call(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        call_id, index = str(piece.get("id") or ""), piece.get("index")
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        call = self._continued(call_id, index, name, bool(arguments))
        if call is None:
            self.calls.append(call := DraftCall())
        self._at_index[index] = call
        if call_id and not call.id:
            call.id = call_id
            self._with_id[call_id] = call
        if name and name != call.name:
            call.name += name
        if isinstance(arguments, str):
            if arguments:
                call.arguments.append(arguments)
        elif arguments:
            call.arguments = [json.dumps(arguments)]
        if piece.get("extra_content"):
            call.extras["extra_content"] = piece["extra_content"]

    def _continued(self, call_id: str, index: int | None, name: str, has_arguments: bool) -> DraftCall | None:
        """The call that a piece belongs to, or None when it starts one. Neither ids nor indexes can be relied on."""
        call = self._at_index.get(index)
        if call is None and self.calls and (index is None or not (name or call_id or has_arguments)):
            call = self.calls[-1]
        if call and call.id != call_id:
            call = self._with_id.get(call_id, call)
        if call is None:
            return None if name else self._with_id.get(call_id)
        if not name or not call.name:
            return call
        if call_id and call.id and call_id != call.id:
            return None
        if name != call.name:
            name_goes_on = not call.arguments and call.name not in self.tools and name not in self.tools
            return call if name_goes_on else None
        repeats_a_header = call_id and not has_arguments
        return call if repeats_a_header or not call.is_whole() else None

    def extras(self) -> dict[str, Any]:
        message: dict[str, Any] = {}
        if self._echo_reasoning:
            message["reasoning_content"] = "".join(self.reasoning)
        if self._details:
            message["reasoning_details"] = self._details
        if self._signature:
            (self.calls[0].extras if self.calls else message).setdefault("extra_content", self._signature)
        calls = {call.id: call.extras for call in self.calls if call.extras}
        return {"message": message, "calls": calls} if message or calls else {}


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part if isinstance(part, str) else part.get("text") or "" for part in content)
    return content if isinstance(content, str) else ""
