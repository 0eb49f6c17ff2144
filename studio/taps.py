"""What the studio puts between a run and its trace."""

from typing import Any

from loops.llm.types import Attempt
from studio.models import Improvement
from studio.sandbox import Sandbox


class Tap:
    """Stands in for a trace, and passes everything on to it."""

    def __init__(self, trace: Any) -> None:
        self._trace = trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trace, name)

    @property
    def showing(self) -> Any:
        return self._trace.showing

    @showing.setter
    def showing(self, showing: Any) -> None:
        self._trace.showing = showing


class Marked(Tap):
    """Adds `replayed` to the answer of each call: where the sandbox took it from."""

    def __init__(self, trace: Any, sandbox: Sandbox) -> None:
        super().__init__(trace)
        self._sandbox = sandbox
        self._sources: dict[str, str | None] = {}

    def emit(self, type: str, /, **data: Any) -> None:
        if type == "tool_call":
            self._sources[data["id"]] = self._sandbox.source_of(data["name"], data["arguments"])
        elif type in ("tool_result", "tool_error") and (source := self._sources.get(data["id"])):
            data["replayed"] = source
        self._trace.emit(type, **data)


class CapReached(Exception):
    """Holds the wording that says so."""


class Capped(Tap):
    """Ends the run before a request that its improvement cannot afford."""

    def __init__(self, trace: Any, improvement: Improvement) -> None:
        super().__init__(trace)
        self._improvement = improvement

    def on_attempt(self, attempt: Attempt) -> None:
        self._improvement.pay(attempt.microcredits)
        self._trace.on_attempt(attempt)

    def emit(self, type: str, /, **data: Any) -> None:
        if type == "llm_request" and (why := self._improvement.shortfall()):
            raise CapReached(why)
        self._trace.emit(type, **data)
