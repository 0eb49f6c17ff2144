"""Trials and replays: a chat's run on other settings, in a sandbox, that commits nothing."""

from typing import cast

from django.db import transaction

from loops.access import Actor
from loops.agent.guards import Outcome
from loops.agent.tool import Tool
from loops.chat.scene import Floor, Scene
from loops.chat.turn import INSTRUCTIONS, ChatJob
from loops.engine.job import CannotRun
from loops.engine.trace import Trace
from loops.llm.types import Message as Said
from loops.models import Character, Chat, Run
from loops.profiles.settings import ProfileSettings
from loops.story.history import as_said
from loops.story.sheet import Sheet
from loops.tools.context import ToolContext
from studio import recording
from studio.forgetting import forget_if_orphaned
from studio.job import GONE, DraftJob
from studio.models import Case, Result, Trial
from studio.sandbox import Sandbox
from studio.taps import Marked

NO_CHAT = -1  # the id of a chat that is never stored, in which every look-up finds nothing


class Rehearsal(DraftJob, ChatJob):
    """Its run has no chat, so the chat's page and readers never see it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.sandbox = Sandbox(recording.Answers())

    def borrow(self, actor: Actor, chat_id: int | None, profile_id: int | None) -> None:
        """Takes that chat, or else an empty one, with the character whose override the profile is."""
        if not chat_id:
            character = actor.all(Character).filter(override_id=profile_id or 0).first()
            self.chat = Chat(pk=NO_CHAT, author=actor.user, character=character)
        elif chat := actor.all(Chat).filter(pk=chat_id).first():
            self.chat = chat
        else:
            raise CannotRun(GONE, "draft_gone")
        self.chat.team, self.chat.loop_enabled = self.run.team, True

    def choose_settings(self) -> ProfileSettings:
        return self.settings

    async def tools(self, context: ToolContext) -> list[Tool]:
        return [self.sandbox.enclose(tool) for tool in await super().tools(context)]

    async def perform(self, trace: Trace) -> Outcome:
        return await super().perform(cast(Trace, Marked(trace, self.sandbox)))

    def commit(self, outcome: Outcome) -> None:
        super().commit(outcome)
        transaction.on_commit(lambda: forget_if_orphaned(self.run.pk), robust=True)


class TrialJob(Rehearsal):
    def prepare(self) -> None:
        actor = self.find_author()
        if not (trial := Trial.objects.select_related("draft").filter(run=self.run).first()):
            raise CannotRun(GONE, "draft_gone")
        self.trial, self.settings = trial, ProfileSettings.model_validate(trial.settings)
        self.borrow(actor, trial.chat_id, trial.draft.profile_id)
        super().prepare()

    def set_scene(self) -> Scene:
        """As if the prompt had just been sent. No floor stores it, so the scene holds it."""
        length = self.trial.length
        scene = self.scene_for(self.trial.prompt, length)
        scene.recent.append(Floor(length, "user", self.chat.user_name, False, self.trial.prompt))
        return scene


class ReplayJob(Rehearsal):
    def prepare(self) -> None:
        actor = self.find_author()
        result = Result.objects.select_related("replay").filter(run=self.run).order_by("pk").first()
        if not (result and (case := actor.all(Case).filter(pk=result.case_id).first())):
            raise CannotRun(GONE, "draft_gone")
        self.recording = case.recording
        self.settings = ProfileSettings.model_validate(getattr(result.replay, result.side))
        self.sandbox.answers = recording.Answers(case.recording["calls"])
        self.borrow(actor, case.chat_id, None)
        super().prepare()
        # The main reply's story has been set anew; the agent gets the notes, lore and memory that it had then.
        self.scene = recording.scene_of(self.recording)
        self.started |= {"case": case.pk, "side": result.side}

    def set_scene(self) -> Scene:
        scene = recording.scene_of(self.recording)
        task_prompt = recording.prompt_of(self.recording) if scene.task_id else ""
        self.instruction = INSTRUCTIONS.get(self.recording["generation_type"], task_prompt)
        return scene

    def reply_prompt(self, capsule: str) -> list[Said]:
        story, scene, inject = self.story, self.scene, self.settings.capsule_inject
        if not scene.stored:  # an API call, whose messages are the caller's own prompt
            return (story.sheet if scene.chat_id else Sheet()).around(as_said(scene.recent), capsule, inject)
        floors = (each for each in reversed(scene.recent) if each.role != "system" and not each.hidden)
        return story.sheet.reply_prompt(story.preset, floors, capsule, inject, self.instruction)

    def commit(self, outcome: Outcome) -> None:
        Result.objects.filter(run=self.run).update(called=sorted(self.sandbox.called))
        super().commit(outcome)
