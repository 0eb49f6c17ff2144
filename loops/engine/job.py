"""What a kind of run does. Each kind's job prepares in a thread, performs on the event loop, and commits."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_noop

from loops.agent.finalize import FINALIZE, FINALIZE_TASK
from loops.agent.guards import Outcome
from loops.agent.loop import ask, run_agent
from loops.agent.tool import Effect, Tool
from loops.chat.scene import Scene
from loops.db import in_thread
from loops.engine.kinds import JOBS
from loops.engine.outcomes import Explained
from loops.engine.trace import Trace
from loops.llm.conversation import Conversation
from loops.llm.types import Endpoint, Fault
from loops.llm.types import Message as Said
from loops.models import Preset, ProfileVersion, Run, Team
from loops.profiles.settings import ProfileSettings
from loops.teams.connections import find_endpoint
from loops.tools import catalogue, connected
from loops.tools.context import ToolContext
from loops.tools.loop import loop_stop, notify, schedule_wakeup
from loops.wording import worded

if TYPE_CHECKING:
    from loops.story.story import Story


class CannotRun(Exception):
    """The run fails before its first request. Mark the template with `gettext_noop`."""

    def __init__(self, template: str, reason: str, **values: Any) -> None:
        self.outcome = Explained("failed", reason, why=worded(template, **values))


class Job:
    version: ProfileVersion | None = None  # recorded on the run

    def __init__(self, run: Run) -> None:
        self.run = run

    def admit(self) -> Outcome | None:
        """Inside the claim's transaction. An outcome ends the run before it starts."""
        return None

    def prepare(self) -> None:
        """Reads what the run needs, in a database thread."""

    def route(self) -> None:
        """Finds its model, after `prepare` and in the same thread."""

    async def perform(self, trace: Trace) -> Outcome:
        raise NotImplementedError

    def commit(self, outcome: Outcome) -> None:
        """Inside the transaction that ends the run, whose row holds its totals by then.

        It is called however the run ended: also for one that was never prepared, or whose process died.
        """


def job_for(run: Run) -> Job:
    return import_string(JOBS[run.kind])(run)


def preset_for(team: Team, preset_id: int | None) -> Preset:
    preset_id = preset_id or team.default_preset_id
    return (Preset.objects.filter(team=team, pk=preset_id).first() if preset_id else None) or Preset()


def stamp(time_zone: str) -> str:
    return f"[Now: {timezone.localtime(timezone=ZoneInfo(time_zone)):%A %Y-%m-%d %H:%M} {time_zone}]"


class AgentJob(Job):
    """The agent loop on `settings` and `scene`, which `prepare` sets; under `capsule`, then the main reply."""

    settings: ProfileSettings
    scene: Scene
    story: Story | None = None
    context: ToolContext | None = None  # set once the run has begun
    capsule: str | None = None  # a text here is used instead of running the agent
    instruction = ""
    acting: frozenset[str] = frozenset()  # the offered tools that change the outside world
    reply_endpoint: Endpoint | None = None  # None: the agent's own
    reply_sampling: Mapping[str, Any] = {}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.started: dict[str, Any] = {}  # more data for `run_started`

    @property
    def time_zone(self) -> str:
        return self.run.task.time_zone if self.run.task else self.run.team.time_zone

    def route(self) -> None:
        self.preset = preset_for(self.run.team, self.settings.preset)
        endpoint = find_endpoint(self.run.team, self.settings.connection)
        if not (endpoint := endpoint or (self.reply_endpoint if self.capsule is not None else None)):
            raise CannotRun(
                gettext_noop("No model is connected. An owner can add one under Settings."), "no_connection"
            )
        self.endpoint: Endpoint = endpoint

    async def tools(self, context: ToolContext) -> list[Tool]:
        scene = self.scene
        offered = ((schedule_wakeup, scene.self_paced), (loop_stop, scene.tasks), (notify, scene.can_notify))
        return [
            *catalogue.switched_on(self.settings, context),
            *await connected.switched_on(self.settings, context),
            *(each.bind(context) for each, wanted in offered if wanted),
            FINALIZE_TASK if scene.task_id else FINALIZE,
        ]

    async def expanded(self, text: str) -> str:
        """With the story's macros filled in, where there is a story."""
        story = self.story
        return await in_thread(lambda: story.macros.expand(text)) if story and "{{" in text else text

    def reply_prompt(self, capsule: str) -> list[Said]:
        """The main reply's request. It runs in a database thread."""
        raise NotImplementedError

    async def perform(self, trace: Trace) -> Outcome:
        settings, preset = self.settings, self.preset
        replies_itself = settings.output == "reply"
        self.context = ToolContext(self.run, self.scene, trace)
        tools = await self.tools(self.context) if self.capsule is None else []
        self.acting = frozenset(tool.spec.name for tool in tools if tool.effect is Effect.OUTSIDE)
        parts = (await self.expanded(preset.opening), settings.system_prompt, await self.expanded(preset.closing))
        prompt = "\n\n".join(part for part in parts if part)
        first_asked = self.endpoint if self.capsule is None else self.reply_endpoint or self.endpoint
        opening = self.scene.opening(prompt, with_backdrop=replies_itself)
        trace.emit(
            "run_started",
            kind=self.run.kind,
            generation_type=self.run.generation_type,
            output=settings.output,
            profile=self.version
            and {"id": self.version.profile_id, "name": self.version.profile.name, "version": self.version.number},
            model=first_asked.model,
            demo=first_asked.wire == "demo",
            reused=bool(self.capsule),
            tools=[tool.spec.name for tool in tools],
            messages=[{"role": each.role, "text": each.text} for each in opening],
            scene=self.scene.for_trace(),
            **self.started,
        )
        if self.capsule is None:
            trace.showing = "finalize" if replies_itself else None
            conversation = Conversation(self.endpoint, opening, [tool.spec for tool in tools], preset.sampling, trace)
            outcome = await run_agent(conversation, tools, settings.limits, trace)
        else:
            outcome = Outcome("completed", capsule=self.capsule)
        if outcome.status == "failed":
            return outcome
        if replies_itself:
            outcome.reply = outcome.capsule
            return outcome
        return await self._write_main_reply(outcome, trace)

    async def _write_main_reply(self, outcome: Outcome, trace: Trace) -> Outcome:
        messages = await in_thread(self.reply_prompt, outcome.capsule)
        if outcome.capsule:
            trace.emit("capsule_injected", text=outcome.capsule, **self.settings.capsule_inject.model_dump())
        endpoint = self.reply_endpoint or self.endpoint
        conversation = Conversation(endpoint, messages, [], self.reply_sampling, trace)
        shown = [{"role": each.role, "text": each.text} for each in messages]
        trace.showing = "text"
        try:
            async with asyncio.timeout(self.settings.wall_clock_budget_ms / 1000):
                answer = await ask(
                    conversation, trace, trace.rounds + 1, purpose="reply", model=endpoint.model, messages=shown
                )
        except Fault as fault:
            return Outcome.of_fault(fault)
        except TimeoutError:
            retried = conversation.pending_fault
            return Outcome.of_fault(retried) if retried else Outcome("failed", "reply_timeout")
        outcome.reply = answer.text.rstrip() if self.run.generation_type == "continue" else answer.text.strip()
        return outcome if outcome.reply else Outcome("failed", "empty_reply")
