"""The studio's agent: the one agent loop, with tools that edit a draft and read past runs."""

from loops.agent.finalize import FINALIZE
from loops.agent.tool import Tool
from loops.chat.scene import Scene
from loops.engine.job import AgentJob, CannotRun
from loops.llm.types import Message as Said
from loops.models import Preset
from loops.profiles.presets import STEADY
from loops.profiles.settings import ProfileSettings
from loops.teams.connections import find_endpoint
from loops.text import shorten
from loops.tools.context import ToolContext
from studio import briefing, evidence
from studio.job import GONE, DraftJob
from studio.models import Turn
from studio.tools import Desk, profile_set, prompt_replace, run_read, runs_list

SETTINGS = ProfileSettings(system_prompt=briefing.PROMPT, max_rounds=16, wall_clock_budget_ms=600_000)
REMEMBERED_TURNS = 6


class StudioJob(DraftJob, AgentJob):
    def prepare(self) -> None:
        actor = self.find_author()
        if not (turn := Turn.objects.select_related("draft").filter(run=self.run).first()):
            raise CannotRun(GONE, "draft_gone")
        self.desk = Desk(actor, turn)
        connection = None if find_endpoint(actor.team) else turn.draft.after.connection  # for a team with no default
        self.settings = SETTINGS.model_copy(update={"connection": connection})
        self.has_evidence = evidence.has_any(actor, turn.draft)
        self.scene = Scene(
            briefing.request(actor, turn),
            stored=False,
            history=_history(turn),
            backdrop=briefing.describe(actor, turn.draft),
        )

    def route(self) -> None:
        super().route()
        self.preset = Preset(sampling=STEADY)  # the team's framing text and sampling are meant for its own agents

    async def tools(self, context: ToolContext) -> list[Tool]:
        offered = (profile_set, prompt_replace, *((runs_list, run_read) if self.has_evidence else ()))
        return [*(each.bind(self.desk) for each in offered), FINALIZE]


def _history(turn: Turn) -> list[Said]:
    earlier = turn.draft.turns.filter(pk__lt=turn.pk).exclude(run__reply="").order_by("-pk")
    said = []
    for text, reply in list(earlier.values_list("text", "run__reply")[:REMEMBERED_TURNS])[::-1]:
        said += [Said("user", shorten(text, 1000)), Said("assistant", shorten(reply, 1000))]
    return said
