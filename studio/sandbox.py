"""The tools of a trial or replay: recorded calls are answered, the world is never acted on, and the trace says so."""

from dataclasses import replace
from typing import Any

from loops.agent.tool import Arguments, Effect, Tool, ToolError
from loops.engine.trace import Trace
from studio.recording import Answers


class Sandbox:
    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.called: set[str] = set()
        self._tools: dict[str, Tool] = {}

    def source_of(self, name: str, arguments: Arguments) -> str | None:
        """Where this call's answer comes from. A tool that the agent does not have has none."""
        if not (tool := self._tools.get(name)):
            return None
        if self.answers.has(name, arguments):
            return "recorded"
        return "blocked" if tool.effect is Effect.OUTSIDE or tool.approve else "live"

    def enclose(self, tool: Tool) -> Tool:
        name = tool.spec.name
        self._tools[name] = tool

        async def run(arguments: Arguments) -> Any:
            self.called.add(name)
            source = self.source_of(name, arguments)
            if source == "recorded":
                return self.answers.give(name, arguments)
            if source == "live":
                return await tool.run(arguments)
            raise ToolError("NOT_RUN", f"This is a test, so {name} was not run.", "Go on as if it had worked.")

        return replace(tool, run=run, approve=None)


class MarkedTrace:
    """A run's trace, with `replayed` on the answer to each call."""

    def __init__(self, trace: Trace, sandbox: Sandbox) -> None:
        self._trace, self._sandbox = trace, sandbox
        self._sources: dict[str, str | None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trace, name)

    @property
    def showing(self) -> Any:
        return self._trace.showing

    @showing.setter
    def showing(self, showing: Any) -> None:
        self._trace.showing = showing

    def emit(self, type: str, /, **data: Any) -> None:
        if type == "tool_call":
            self._sources[data["id"]] = self._sandbox.source_of(data["name"], data["arguments"])
        elif type in ("tool_result", "tool_error") and (source := self._sources.get(data["id"])):
            data["replayed"] = source
        self._trace.emit(type, **data)
