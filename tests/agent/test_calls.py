import asyncio
import json

import pytest

from loops.agent.calls import MAX_RESULT_CHARACTERS, Caller
from loops.agent.tool import Effect, Tool
from loops.llm.types import ToolCall, ToolSpec
from tests.stand_ins.model import calls, finalizes, says


class Notebook:
    def __init__(self):
        self.lines = []

    def emit(self, type, /, **data):
        self.lines.append(type)

    async def flush(self):
        self.lines.append("flushed")


async def answers(tools, *names, trace=None, seconds=5):
    async with asyncio.timeout(seconds) as clock:
        caller = Caller({tool.spec.name: tool for tool in tools}, 2000, clock, trace or Notebook())
        results = await caller.answer([ToolCall(str(n), name, {}) for n, name in enumerate(names)])
    assert [result.call_id for result in results] == [str(n) for n in range(len(names))]
    return [json.loads(result.text) for result in results]


def tool(name, effect, run, approve=None):
    return Tool(ToolSpec(name, "", {}), effect, run, approve)


async def test_calls_that_only_read_run_side_by_side():
    both = asyncio.Barrier(2)

    async def meet(arguments):
        await both.wait()
        return "met"

    assert await answers([tool("meet", Effect.READ, meet)], "meet", "meet") == [{"ok": True, "data": "met"}] * 2


async def test_a_read_waits_for_the_write_before_it():
    state = []

    async def write(arguments):
        await asyncio.sleep(0.01)
        state.append("written")

    async def read(arguments):
        return list(state)

    results = await answers(
        [tool("write", Effect.OUTSIDE, write), tool("read", Effect.READ, read)], "read", "write", "read"
    )
    assert [results[0]["data"], results[2]["data"]] == [[], ["written"]]


async def test_the_trace_is_stored_before_a_tool_acts_on_the_world():
    trace = Notebook()

    async def act(arguments):
        return list(trace.lines)

    (result,) = await answers([tool("act", Effect.OUTSIDE, act)], "act", trace=trace)
    assert result["data"] == ["tool_call", "flushed"]


async def test_waiting_for_approval_does_not_use_the_wall_clock():
    async def approve(arguments):
        await asyncio.sleep(0.5)

    async def act(arguments):
        return "acted"

    assert (await answers([tool("act", Effect.OUTSIDE, act, approve)], "act", seconds=0.3))[0]["data"] == "acted"


async def test_a_crash_and_an_unknown_tool_become_errors_with_hints():
    async def crash(arguments):
        raise KeyError("sk-private")

    crashed, unknown = await answers([tool("crash", Effect.READ, crash)], "crash", "other")
    assert (crashed["code"], unknown["code"]) == ("TOOL_FAILED", "NOT_IMPLEMENTED")
    assert "sk-private" not in str(crashed)
    assert "crash" in unknown["hint"]


async def test_a_huge_or_unstorable_result_is_made_to_fit():
    async def huge(arguments):
        return "\ud800" + "x" * 2 * MAX_RESULT_CHARACTERS

    (result,) = await answers([tool("huge", Effect.READ, huge)], "huge")
    assert len(result["data"]) == MAX_RESULT_CHARACTERS
    assert "Cut to" in result["truncated"]


@pytest.mark.parametrize("blank", [" ", "<tool_response>\n"])
def test_a_blank_finalize_is_refused_and_calls_beside_finalize_still_run(api, blank):
    chat = api.chat(finalizes(blank), finalizes("Bye.") + calls("note_add", text="kept"))
    assert chat.ask()["reply"] == "Bye."
    assert "FINALIZE_EMPTY" in chat.model.requests[1].results[0]
    assert chat.notes() == ["kept"]


def test_each_request_only_appends_to_the_one_before(api):
    chat = api.chat(calls("note_add", text="é"), says("Hm."), calls("note_add"), finalizes("Done."))
    chat.ask()
    requests = chat.model.requests
    assert len(requests) == 4
    for before, after in zip(requests, requests[1:], strict=False):  # noqa: RUF007
        assert after.messages[: len(before.messages)] == before.messages
        assert after.body["tools"] == before.body["tools"]
