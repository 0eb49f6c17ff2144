"""Runs the tool calls of one round. Every call gets exactly one result, and no failure ends the run."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import orjson

from loops.agent.events import Recorder
from loops.agent.finalize import Verdict
from loops.agent.guards import stopped
from loops.agent.tool import Effect, Tool, ToolError
from loops.llm.types import Message, ToolCall
from loops.text import clean_json

log = logging.getLogger(__name__)
MAX_RESULT_CHARACTERS = 60_000


@dataclass
class Caller:
    tools: dict[str, Tool]
    timeout_ms: int
    clock: asyncio.Timeout
    trace: Recorder
    verdict: Verdict | None = None  # of the first `finalize` that was accepted

    async def answer(self, calls: Sequence[ToolCall]) -> list[Message]:
        """The results in call order. Neighbouring calls that only read run side by side."""
        results: list[Message] = []
        for reading, neighbours in groupby(calls, self._only_reads):
            group = list(neighbours)
            if reading and len(group) > 1:
                results += await asyncio.gather(*map(self._answer, group))
            else:
                results += [await self._answer(call) for call in group]
        return results

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].effect is Effect.READ

    async def _answer(self, call: ToolCall) -> Message:
        self.trace.emit("tool_call", id=call.id, name=call.name, arguments=call.arguments)
        began = time.monotonic()
        try:
            encoded = _encode(self._body(await self._run(call)))
            kind, data = "tool_result", dict[str, Any](result=orjson.Fragment(encoded))
        except Exception as fault:
            error = _as_tool_error(call, fault)
            kind, data = "tool_error", clean_json({"code": error.code, "message": error.message, "hint": error.hint})
            encoded = _encode({"ok": False, "error": data["message"], "code": error.code, "hint": data["hint"]})
        self.trace.emit(kind, id=call.id, name=call.name, duration_ms=round((time.monotonic() - began) * 1000), **data)
        return Message("tool", encoded, call_id=call.id)

    async def _run(self, call: ToolCall) -> Any:
        if not (tool := self.tools.get(call.name)):
            raise ToolError(
                "NOT_IMPLEMENTED", f"There is no tool {call.name}.", f"Use one of: {', '.join(self.tools)}."
            )
        if call.problem:
            raise ToolError("INVALID_ARGUMENTS", call.problem, "Call it again, with one complete JSON object.")
        if tool.approve:
            with stopped(self.clock):
                await tool.approve(call.arguments)
        if tool.effect is Effect.OUTSIDE:
            await self.trace.flush()  # so that a crash cannot hide that the call was made
        try:
            async with asyncio.timeout(self.timeout_ms / 1000):
                return await tool.run(call.arguments)
        except TimeoutError:
            hint = "It may have acted all the same." if tool.effect is Effect.OUTSIDE else "Go on without it."
            raise ToolError("TOOL_TIMEOUT", f"{call.name} gave no answer in {self.timeout_ms} ms.", hint) from None

    def _body(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Verdict):
            if not self.verdict or (value.failed and not self.verdict.failed):  # a doubt is never filed as a success
                self.verdict = value
            return {"ok": True, "finalized": True}
        if value is None:
            return {"ok": True}
        return value if isinstance(value, dict) and "ok" in value else {"ok": True, "data": value}


def _as_tool_error(call: ToolCall, fault: Exception) -> ToolError:
    if isinstance(fault, ToolError):
        return fault
    log.error("The tool %s failed", call.name, exc_info=fault)
    return ToolError("TOOL_FAILED", f"{call.name} failed with {type(fault).__name__}.", "Go on without it.")


def _encode(body: dict[str, Any]) -> str:
    try:
        text = orjson.dumps(body).decode()
    except orjson.JSONEncodeError:  # a lone surrogate
        text = orjson.dumps(clean_json(body)).decode()
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    notice = f"Cut to the first {MAX_RESULT_CHARACTERS} of {len(text)} characters. Ask for less at a time."
    return orjson.dumps({"ok": body["ok"], "truncated": notice, "data": text[:MAX_RESULT_CHARACTERS]}).decode()
