"""A profile as a model: the run behind a chat completion request.

The run has no chat, even with PROFILE@CHAT, so only the caller can read it and the messages in its trace.
"""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.agent.guards import Outcome
from loops.chat import floors
from loops.chat.notes import commit_notes, notes_of
from loops.chat.scene import SYSTEM_MARK, Floor, Scene, tail
from loops.chat.turn import NEXT_REPLY
from loops.db import writing
from loops.engine.job import AgentJob, CannotRun, preset_for, stamp
from loops.engine.queue import enqueue
from loops.errors import NotFound
from loops.llm.types import Message as Said
from loops.memory.graph import commit_memories
from loops.models import Chat, Profile, ProfileVersion, Role, Run
from loops.profiles.settings import ProfileSettings
from loops.story.history import as_said
from loops.story.placing import chat_starts
from loops.story.sheet import Sheet
from loops.story.story import Story
from loops.teams.connections import find_endpoint
from loops.teams.spending import require_credit
from loops.text import shorten

OUTLINED_PROMPT = 3000  # characters of the caller's own prompt, for an agent that only briefs


def find_model(actor: Actor, name: str) -> tuple[Profile, Chat | None]:
    """PROFILE or PROFILE@CHAT. A profile's own name may hold an @."""
    profiles = actor.all(Profile).filter(listed=True).select_related("current")
    if profile := profiles.filter(name=name).first():
        return profile, None
    name_alone, _at, chat_id = name.rpartition("@")
    if profile := profiles.filter(name=name_alone).first():
        return profile, actor.find(Chat, chat_id)
    message = _("The team has no profile named “%(name)s”. GET /v1/models lists them.")
    raise NotFound(message % {"name": shorten(name, 120)}, "model_not_found")


def start(actor: Actor, model: str, messages: list[dict[str, str]], sampling: dict[str, Any]) -> Run:
    """Each message has a `role`, a `speaker` and a `text`."""
    profile, chat = find_model(actor, model)
    actor.require(Role.EDITOR)
    require_credit(actor.team)
    given = {"messages": messages, "sampling": sampling, "chat": chat and chat.pk}
    with writing():
        return enqueue(actor.team, Run.Kind.ENDPOINT, author=actor.user, version=profile.current, input=given)


class EndpointJob(AgentJob):
    chat: Chat | None = None
    sheet = Sheet()

    def prepare(self) -> None:
        run, given = self.run, self.run.input
        self.chat = Chat.objects.filter(pk=given["chat"], team=run.team).first() if given["chat"] else None
        self.version = ProfileVersion.objects.select_related("profile").filter(pk=run.version_id or 0).first()
        if not self.version or (given["chat"] and not self.chat):
            raise CannotRun(gettext_noop("The profile or the chat was deleted before the run began."), "deleted")
        self.settings = ProfileSettings.model_validate(self.version.settings)
        said = [
            Floor(number, each["role"], each["speaker"], False, each["text"])
            for number, each in enumerate(given["messages"])
        ]
        self.messages = as_said(said)
        self.scene = scene = self._scene(said)
        if chat := self.chat:
            scene.chat_id, scene.notes = chat.pk, list(notes_of(chat.pk).values_list("text", flat=True))
            self.story = story = Story(chat, scene, "normal", preset_for(run.team, chat.reply_preset_id))
            story.set_scene()
            self.sheet, self.settings = story.sheet, story.personalised(self.settings)
            self.started |= story.for_trace()
        # The caller's own prompt holds its character, so it must not drop out of a long chat's tail.
        prompt = "\n\n".join(each.text for each in self.messages[: chat_starts(self.messages)])
        scene.backdrop = f"{prompt}\n\n{scene.backdrop}".strip()
        if prompt:
            scene.outline = f"## The writer's prompt\n{shorten(prompt, OUTLINED_PROMPT)}\n\n{scene.outline}".strip()
        if self.settings.output == "capsule":
            self.reply_endpoint = find_endpoint(run.team, chat.reply_connection_id if chat else None)
            self.reply_sampling = given["sampling"]

    def _scene(self, said: list[Floor]) -> Scene:
        """The last user message is the request, together with any system messages after it."""
        past, closing = said[chat_starts(self.messages) :], []
        while past and past[-1].role == "system":
            closing.append(SYSTEM_MARK + past.pop().text)
        asked = past.pop().text if past and past[-1].role == "user" else NEXT_REPLY
        request = "\n\n".join([stamp(self.time_zone), asked, *reversed(closing)])
        return Scene(request, length=len(said), recent=said, stored=False, history=tail(past))

    def reply_prompt(self, capsule: str) -> list[Said]:
        return self.sheet.around(self.messages, capsule, self.settings.capsule_inject)

    def commit(self, outcome: Outcome) -> None:
        self.run.input = {}  # the trace holds the messages, and they should last no longer than it does
        self.run.save(update_fields=["input"])
        if outcome.status == "cancelled" or not (self.chat and self.context):
            return
        pending = self.context.pending
        if (pending.notes or pending.memories) and Chat.objects.filter(pk=self.chat.pk).exists():
            last = floors.locked(self.chat.pk).messages.order_by("-floor").first()
            commit_notes(self.chat.pk, last, pending.notes)
            commit_memories(self.chat.pk, last, pending.memories)
