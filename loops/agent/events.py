"""Where the agent tells what it does. docs/api.md lists the events and their data."""

from typing import Any, Protocol

from loops.llm.types import Listener


class Recorder(Listener, Protocol):
    def emit(self, type: str, /, **data: Any) -> None: ...

    async def flush(self) -> None:
        """Returns once everything emitted so far is stored."""
