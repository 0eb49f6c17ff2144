"""The tools of a trial or replay: recorded calls are answered, and the world is never acted on."""

from dataclasses import replace
from typing import Any

from loops.agent.tool import Arguments, Effect, Tool, ToolError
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
