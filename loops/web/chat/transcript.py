"""A chat as its page shows it. Each piece has an id, and a mark that changes whenever its look does."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat import floors
from loops.chat.turn import version_for
from loops.models import Avatar, Chat, Message, Run, Task
from loops.web.trace.entries import Entry

PAGE_SIZE = 30
MOST_TASKS = 20
MOST_OPEN_RUNS = 50
ANSWERING = (Run.Kind.CHAT, Run.Kind.TASK)
PARTS = ("title", "state", "tasks", "opening", "pending", "stop", "trace")


def _mark(*shown: Any) -> str:
    return f"{zlib.crc32(repr(shown).encode()):x}"


@dataclass
class Floor:
    message: Message
    latest: bool  # the last one spoken, while nothing is running: it can be answered, regenerated or continued
    queued: int | None  # the run that will answer it, while another is ahead
    failure: Run | None  # the run whose failure it tells, while that can be tried again

    @property
    def id(self) -> str:
        return f"message-{self.message.pk}"

    @property
    def mark(self) -> str:
        said = self.message
        alternatives = (said.swipe, len(said.swipes))
        return _mark(
            said.floor, said.text, said.hidden, said.info, alternatives, self.latest, self.queued, self.failure
        )


class Transcript:
    """Reads what it is asked for, once."""

    def __init__(self, actor: Actor, chat_id: int) -> None:
        self.actor, self.chat = actor, actor.find(Chat, chat_id)
        self.chat.team = actor.team

    @cached_property
    def open_runs(self) -> list[Run]:
        # Few runs are open and a chat may have very many, so `+ 0` steers the database to the status index.
        runs = Run.objects.filter(status__in=Run.OPEN).alias(of=F("chat_id") + 0).filter(of=self.chat.pk)
        return list(runs.filter(kind__in=ANSWERING).order_by("-status", "id")[:MOST_OPEN_RUNS])

    @cached_property
    def current(self) -> Run | None:
        """The run that is writing, or the next to start."""
        return min(self.open_runs, key=lambda run: run.waiting, default=None)

    @property
    def behind(self) -> list[Run]:
        return [run for run in self.open_runs if run != self.current]

    @cached_property
    def newest(self) -> Run | None:
        return self.current or self.chat.runs.filter(kind__in=ANSWERING).only("chat", "status").order_by("-id").first()

    @cached_property
    def tasks(self) -> list[Task]:
        return list(self.chat.tasks.filter(status__in=Task.LIVE).defer("task_list").order_by("created_at")[:MOST_TASKS])

    @cached_property
    def profile_name(self) -> str:
        version = version_for(self.chat)
        return version.profile.name if version else ""

    @cached_property
    def speaker(self) -> str:
        """For replies that name none."""
        return self.character_name or self.profile_name or _("Assistant")

    @cached_property
    def character_name(self) -> str:
        return self.chat.character.name if self.chat.character else ""

    @cached_property
    def avatar_url(self) -> str:
        character = self.chat.character_id
        return f"/characters/{character}/avatar" if character and Avatar.objects.filter(pk=character).exists() else ""

    @cached_property
    def activity(self) -> str:
        """What the current run is doing."""
        run = self.current
        if not run or run.status == Run.Status.QUEUED:
            return _("Waiting to start…")
        if run.stop_requested:
            return _("Stopping…")
        if not (event := run.events.order_by("-seq").first()):
            return _("Starting…")
        entry = Entry.of(event, event.at)
        if entry.type == "tool_call":
            return _("Using %(tool)s…") % {"tool": entry.subject}
        return entry.remark or (_("Writing the reply…") if "purpose" in entry.data else _("Thinking…"))

    def page(self, before: int | None = None) -> list[Floor]:
        end = self.chat.length if before is None else before
        return self.floors(floor__gte=end - PAGE_SIZE, floor__lt=end)

    def floors(self, **which: Any) -> list[Floor]:
        idle = not self.open_runs
        messages = list(self.chat.messages.filter(**which).defer("folded", "foreign").order_by("floor"))
        latest = floors.last_spoken(self.chat.pk) if idle else None
        queued = {run.question_id: run.pk for run in self.behind if run.status == Run.Status.QUEUED}
        failed = messages and messages[-1].floor == self.chat.length - 1 and messages[-1].info.get("failed")
        failure = self.chat.runs.filter(pk=messages[-1].info.get("run")).first() if idle and failed else None
        return [
            Floor(each, each == latest, queued.get(each.pk), failure if each is messages[-1] else None)
            for each in messages
        ]

    def render(self, template: str, **context: Any) -> str:
        shared = {"actor": self.actor, "chat": self.chat, "transcript": self, "can_edit": self.actor.can_edit}
        return render_to_string(f"chat/{template}.html", shared | context)

    def part(self, name: str) -> tuple[str, str]:
        """Its mark and its HTML."""
        inner = self.render(f"parts/{name}")
        mark = _mark(inner)
        return mark, format_html('<div id="chat-{}" class="contents" data-mark="{}">{}</div>', name, mark, inner)
