"""The agent: ask the model, run the tools it calls, and go on until it finalizes or a guard ends the run.

Stop is the cancellation of the task that runs `run_agent`.
"""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from loops.agent.calls import Caller
from loops.agent.events import Recorder
from loops.agent.guards import MAX_SILENT_ROUNDS, Limits, Outcome
from loops.agent.tool import Tool
from loops.llm.conversation import Conversation
from loops.llm.types import Fault, Message

REMINDER = "Nobody saw that. Answer with a function call: finalize if you have the facts, or else another tool."


async def run_agent(conversation: Conversation, tools: Sequence[Tool], limits: Limits, trace: Recorder) -> Outcome:
    last_text, silent_rounds = "", 0

    def exhausted(reason: str) -> Outcome:
        trace.emit("budget_exhausted", reason=reason)
        return Outcome("budget_exhausted", reason, capsule=last_text)

    try:
        async with asyncio.timeout(limits.wall_clock_budget_ms / 1000) as clock:
            caller = Caller({tool.spec.name: tool for tool in tools}, limits.tool_timeout_ms, clock, trace)
            for round_number in range(1, limits.max_rounds + 1):
                if silent_rounds == MAX_SILENT_ROUNDS:
                    return exhausted("no_tool_call_streak")
                answer = await ask(conversation, trace, round_number)
                last_text = answer.text.strip() or last_text
                if not answer.calls:
                    silent_rounds += 1
                    trace.emit("agent_no_tool_call", streak=silent_rounds, reminder=REMINDER)
                    conversation.append(Message("user", REMINDER))
                    continue
                silent_rounds = 0
                for result in await caller.answer(answer.calls):
                    conversation.append(result)
                if verdict := caller.verdict:
                    if verdict.failed:
                        return Outcome("failed", "agent", explanation=verdict.text)
                    return Outcome("completed", capsule=verdict.text)
            return exhausted("max_rounds")
    except TimeoutError:
        return Outcome.of_fault(conversation.pending_fault) if conversation.pending_fault else exhausted("wall_clock")
    except Fault as fault:
        return Outcome.of_fault(fault)


async def ask(conversation: Conversation, trace: Recorder, round_number: int, **more: Any) -> Message:
    """One traced request."""
    trace.emit("llm_request", round=round_number, message_count=len(conversation), **more)
    began = time.monotonic()
    answer = await conversation.ask()
    message = answer.message
    trace.emit(
        "llm_response",
        round=round_number,
        tool_call_count=len(message.calls),
        text=message.text,
        reasoning=message.reasoning,
        finish_reason=answer.finish_reason,
        duration_ms=round((time.monotonic() - began) * 1000),
    )
    return message
