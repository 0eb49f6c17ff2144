"""OpenAI's Responses format, used without storing anything at the provider."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from loops.llm import diagnosis
from loops.llm.draft import Draft, DraftCall
from loops.llm.quirks import Quirks
from loops.llm.types import Message, ToolSpec

PATH = "responses"
HISTORY = "input"
_SAMPLING = {"temperature": "temperature", "top_p": "top_p", "max_tokens": "max_output_tokens"}


def settings(sampling: Mapping[str, Any], tools: Sequence[ToolSpec], quirks: Quirks) -> dict[str, Any]:
    body: dict[str, Any] = {"store": False, "include": ["reasoning.encrypted_content"]}
    body |= {_SAMPLING[name]: value for name, value in sampling.items() if name in _SAMPLING}
    if "reasoning_effort" in sampling:
        body["reasoning"] = {"effort": sampling["reasoning_effort"]}
    if tools:
        # Strict schemas, the default here, would make every optional argument required.
        body["tools"] = [
            {
                "type": "function",
                "name": t.name,
                "description": t.description,
                "parameters": t.parameters,
                "strict": False,
            }
            for t in tools
        ]
    return body


def encode(message: Message, extras: dict[str, Any], quirks: Quirks, marked: bool) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    calls = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": orjson.dumps(c.arguments).decode()}
        for c in message.calls
    ]
    items = extras.get("items", [])
    if items and sum(item["type"] == "function_call" for item in items) == len(calls):
        # Reasoning is accepted back only with the items that followed it, under their own ids.
        rest = iter(calls)
        return [item | next(rest) if item["type"] == "function_call" else item for item in items]
    return [{"role": message.role, "content": message.text}, *calls] if message.text or not calls else calls


class Reader(Draft):
    def __init__(self, tools: Mapping[str, ToolSpec]) -> None:
        super().__init__(tools)
        self._at_index: dict[int | None, DraftCall] = {}
        self._items: list[dict[str, Any]] = []

    def take(self, event: dict[str, Any]) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.text.append(str(event["delta"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.reasoning.append(str(event["delta"]))
            case "function_call_arguments.delta":
                self._call_at(event.get("output_index")).arguments.append(str(event["delta"]))
            case "output_item.added":
                self._take_item(event["item"], event.get("output_index"))
            case "output_item.done":
                self._take_item(event["item"], event.get("output_index"))
                self._items.append(event["item"])
            case "completed" | "incomplete" | "failed" as ending:
                self._end(ending, event["response"])
            case kind if kind == "error" or event.get("error"):
                raise diagnosis.of_error(event)

    def _call_at(self, index: int | None) -> DraftCall:
        if index not in self._at_index:
            self._at_index[index] = DraftCall()
            self.calls.append(self._at_index[index])
        return self._at_index[index]

    def _take_item(self, item: dict[str, Any], index: int | None) -> None:
        if item["type"] == "function_call":
            call = self._call_at(index)
            call.id, call.name = str(item.get("call_id") or call.id), str(item.get("name") or call.name)
            if item.get("arguments"):
                call.arguments = [str(item["arguments"])]

    def _end(self, ending: str, response: dict[str, Any]) -> None:
        self.usage = dict(response.get("usage") or {})
        if ending == "failed":
            raise diagnosis.of_error(response.get("error") or "The response failed.")
        self._items = self._items or [item for item in response.get("output") or () if item.get("type")]
        if not self.calls:
            for index, item in enumerate(self._items):
                self._take_item(item, index)
        if not self.text:
            parts = [part for item in self._items if item["type"] == "message" for part in item["content"]]
            self.text = [str(part.get("text") or part.get("refusal") or "") for part in parts]
        if ending == "incomplete":
            filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
            self.finish_reason = "content_filter" if filtered else "length"
        else:
            self.finish_reason = "tool_calls" if self.calls else "stop"

    def extras(self) -> dict[str, Any]:
        reasoned = any(item.get("encrypted_content") for item in self._items)
        if not reasoned or self._items[-1]["type"] == "reasoning":
            return {}
        # A call's arguments are in the message already.
        return {"items": [{key: value for key, value in item.items() if key != "arguments"} for item in self._items]}
