"""The limits of a run, and the names of its exits."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from loops.llm.types import Fault

MAX_SILENT_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class Limits:
    max_rounds: int
    wall_clock_budget_ms: int
    tool_timeout_ms: int


@dataclass(slots=True)
class Outcome:
    status: Literal["completed", "budget_exhausted", "cancelled", "failed"]
    reason: str = ""
    capsule: str = ""
    reply: str = ""
    explanation: str = ""  # of a failure that is not the provider's
    fault: Fault | None = None

    @classmethod
    def of_fault(cls, fault: Fault) -> Outcome:
        return cls("failed", fault.name, fault=fault)


@contextmanager
def stopped(clock: asyncio.Timeout) -> Iterator[None]:
    """The time spent inside does not count on the clock."""
    now, deadline = asyncio.get_running_loop().time, clock.when()
    assert deadline is not None
    left = deadline - now()
    clock.reschedule(None)
    try:
        yield
    finally:
        clock.reschedule(now() + left)
