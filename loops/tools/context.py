"""What a tool may see of its run, and where it leaves what the run will commit."""

from dataclasses import dataclass, field
from typing import Any

from loops.agent.events import Recorder
from loops.chat.scene import Scene
from loops.models import Run, Team


@dataclass
class Pending:
    """The work of tools with a local effect. A cancelled run, a trial and a replay never commit it."""

    notes: list[str] = field(default_factory=list)
    memories: list[dict[str, Any]] = field(default_factory=list)
    wakeup: tuple[int, str] | None = None  # seconds, reason
    stops: dict[str, str] = field(default_factory=dict)  # a reason for each task's id


@dataclass
class ToolContext:
    run: Run
    scene: Scene
    trace: Recorder
    pending: Pending = field(default_factory=Pending)

    @property
    def team(self) -> Team:
        return self.run.team
