"""A run in a chat: what it is shown, how its result becomes a floor, and what it leaves behind."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from loops.agent.guards import Outcome
from loops.chat import floors
from loops.chat.notes import commit_notes, notes_of
from loops.chat.scene import Scene, recent_floors, tail
from loops.engine.job import AgentJob, CannotRun, preset_for, stamp
from loops.engine.outcomes import explain
from loops.llm.types import Message as Said
from loops.models import Chat, Message, ProfileVersion, Run, Task
from loops.profiles.settings import STORY_SETTINGS, ProfileSettings
from loops.scheduling.lifetime import stop_by_agent
from loops.sealing import digest
from loops.statements import Select
from loops.story.history import told
from loops.story.story import Story
from loops.teams.connections import find_endpoint
from loops.text import shorten

INSTRUCTIONS = {
    "continue": "Continue your last message from exactly where it stops. Give only the new text.",
    "impersonate": "Write the user's next message, in the user's own voice. Give only that message.",
}
TASK_REPORT = gettext_noop("This is a task's report. For a new one, run the task now.")
NEXT_REPLY = "Write the next reply."


@Select
def _newest_version(profile_id: int) -> QuerySet[ProfileVersion]:
    return ProfileVersion.objects.select_related("profile").filter(profile_id=profile_id).order_by("-number")[:1]


@Select
def _notes(chat_id: int, before_floor: int) -> QuerySet[Any]:
    return notes_of(chat_id, before_floor).values_list("text")


@Select
def _live_tasks(chat_id: int) -> QuerySet[Any]:
    return Task.objects.filter(chat_id=chat_id, status__in=Task.LIVE).values_list("id", "prompt")[:20]


@Select
def _first_waiting(chat_id: int) -> QuerySet[Any]:
    waiting = Run.objects.filter(chat_id=chat_id, status=Run.Status.QUEUED, question__isnull=False)
    return waiting.order_by("question__floor").values_list("question__floor")[:1]


def version_for(chat: Chat) -> ProfileVersion | None:
    """A character's override wins, then the chat's profile. Only a chat without a character takes the team's."""
    if chat.character:
        profile_id = chat.character.override_id or chat.profile_id
    else:
        profile_id = chat.profile_id or chat.team.default_profile_id
    return _newest_version.first(profile_id) if profile_id else None


def settings_for(chat: Chat, version: ProfileVersion | None) -> ProfileSettings:
    if version:
        return ProfileSettings.model_validate(version.settings)
    return STORY_SETTINGS if chat.character_id else ProfileSettings()


def was_cut(run: Run) -> bool:
    """Whether the run's last answer ended at the model's token limit."""
    last = run.events.filter(type="llm_response").order_by("-seq").first()
    return bool(last and last.data["finish_reason"] == "length")


class ChatJob(AgentJob):
    story: Story
    target: Message | None = None  # the reply that is swiped, regenerated or continued
    basis = ""  # what the capsule rests on: while it is unchanged, the capsule can be reused

    @cached_property
    def chat(self) -> Chat:
        assert self.run.chat
        self.run.chat.team = self.run.team
        return self.run.chat

    def choose_settings(self) -> ProfileSettings:
        self.version = version_for(self.chat)
        return settings_for(self.chat, self.version)

    def prepare(self) -> None:
        chat = self.chat
        self.settings = self.choose_settings()
        self.scene = self.set_scene()
        self.scene.notes = [text for (text,) in _notes(chat.pk, self.scene.length)]
        tasks = _live_tasks(chat.pk) if chat.shared else []
        self.scene.tasks |= {task_id: shorten(prompt, 80) for task_id, prompt in tasks}
        self.story = Story(chat, self.scene, self.run.generation_type, preset_for(chat.team, chat.reply_preset_id))
        self.story.set_scene()
        self.settings = self.story.personalised(self.settings)
        self.started |= self.story.for_trace() | {
            "target_floor": self.target.floor if self.target else self.scene.length
        }
        if not chat.loop_enabled and not self.run.task_id:
            self.settings, self.capsule = self.settings.model_copy(update={"output": "capsule"}), ""
        elif self.settings.output == "capsule":
            self.capsule = self._reusable_capsule()
        if self.settings.output == "capsule":
            self.reply_endpoint = find_endpoint(chat.team, chat.reply_connection_id)
            self.reply_sampling = self.story.preset.sampling

    def scene_for(self, prompt: str, length: int, *, asked_last: bool = False) -> Scene:
        """The first `length` floors. With `asked_last`, the last of them is the prompt and not part of the tail."""
        recent = recent_floors(self.chat.pk, length)
        request = f"{stamp(self.time_zone)}\n\n{prompt}"
        return Scene(request, self.chat.pk, length, recent, history=tail(recent[:-1] if asked_last else recent))

    def set_scene(self) -> Scene:
        kind, question, length = self.run.generation_type, self.run.question, self.chat.length
        if kind == "normal" and not question:
            raise CannotRun(gettext_noop("The message was deleted before its run began."), "message_deleted")
        if kind in ("regenerate", "swipe", "continue"):
            waiting = self._first_waiting_floor()
            question, length = floors.last_spoken(self.chat.pk, waiting), length if waiting is None else waiting
            if question and question.role == "assistant":
                if question.info.get("task"):  # it was written after this run had been asked for
                    raise CannotRun(TASK_REPORT, "task_report")
                self.target, question = question, floors.last_spoken(self.chat.pk, question.floor)
                length = self.target.floor + (kind == "continue")
        asked = question if question and question.role == "user" else None
        self.basis = digest(f"{self.version and self.version.pk} {asked and asked.pk} {asked and asked.text}")
        self.instruction = INSTRUCTIONS.get(kind, "")
        narrated = asked and kind != "normal" and told(self.chat.pk).filter(floor__range=(asked.floor + 1, length - 1))
        if asked and not self.instruction and not narrated:
            return self.scene_for(asked.text, asked.floor + 1, asked_last=True)
        return self.scene_for(self.instruction or NEXT_REPLY, length)

    def _first_waiting_floor(self) -> int | None:
        """Messages that were sent while this run was ahead of them. Its reply goes before them."""
        return next((floor for (floor,) in _first_waiting(self.chat.pk)), None)

    def _reusable_capsule(self) -> str | None:
        if not self.target or self.run.input.get("research_again") or self.target.info.get("basis") != self.basis:
            return None
        return self.chat.runs.filter(pk=self.target.info.get("run")).values_list("capsule", flat=True).first() or None

    def reply_prompt(self, capsule: str) -> list[Said]:
        return self.story.reply_prompt(capsule, self.settings.capsule_inject, self.instruction)

    def commit(self, outcome: Outcome) -> None:
        if outcome.status == "cancelled":
            return
        chat, message = floors.locked(self.chat.pk), None
        floor = self._first_waiting_floor()
        if outcome.reply and self.run.generation_type != "impersonate":
            message = self._write_reply(chat, outcome, floor)
        if self.context and self.run.generation_type != "impersonate":
            pending = self.context.pending
            anchor = message or chat.messages.filter(floor=(chat.length if floor is None else floor) - 1).first()
            commit_notes(chat.pk, anchor, pending.notes)
            self.story.commit(self.run, anchor, pending, replied=bool(message))
        if not outcome.reply and (why := explain(outcome)):
            floors.announce(chat, why, floor=floor, run=self.run.pk, failed=True, target=self.target and self.target.pk)
        for task_id, reason in self.context.pending.stops.items() if self.context else ():
            stop_by_agent(task_id, reason)

    def _write_reply(self, chat: Chat, outcome: Outcome, floor: int | None) -> Message:
        marks = {
            "task": self.run.task_id,
            "demo": self.run.demo,
            "basis": self.settings.output == "capsule" and self.basis,
            "fallback": outcome.reason or (self.capsule and self.target and self.target.info.get("fallback")),
            "cut": self.settings.output == "capsule" and was_cut(self.run),
        }
        info = {"run": self.run.pk} | {name: value for name, value in marks.items() if value}
        target = chat.messages.filter(pk=self.target.pk).first() if self.target else None
        if not target:
            return floors.add(chat, "assistant", outcome.reply, floor=floor, speaker=self.story.speaker, info=info)
        if self.run.generation_type == "continue":
            if self.target and target.swipe != self.target.swipe < len(target.swipes):  # swiped while it was written
                floors.choose_swipe(chat, target, self.target.swipe)
            floors.rewrite(chat, target, _joined(target.text, outcome.reply), info)
        else:
            write = floors.add_swipe if self.run.generation_type == "swipe" else floors.replace
            write(chat, target, outcome.reply, info, same_research=bool(self.capsule))
        return target


def _joined(text: str, more: str) -> str:
    """With a space between two words, unless their script uses none."""
    spaced = text[-1:].strip() and text[-1] < "\u2e80" and more[0] < "\u2e80" and more[0] not in " \n,.;:!?)"
    return f"{text} {more}" if spaced else text + more
