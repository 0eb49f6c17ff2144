"""A chat as its page shows it. Each piece has an id, and a mark that changes whenever its look does."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.agent.guards import Outcome
from loops.chat import floors
from loops.chat.turn import version_for
from loops.engine.outcomes import explain
from loops.kept import Kept
from loops.models import Avatar, Chat, Message, ProfileVersion, Run, Task
from loops.scheduling.webhook import BURST
from loops.templatetags.prose import markdown
from loops.web.trace.entries import Entry
from loops.wording import translated

PAGE_SIZE = 30
# Markdown costs by the character, so a page of long messages has fewer of them.
PAGE_CHARACTERS, FEWEST_MESSAGES, LONGEST_MARKDOWN = 20_000, 6, 100_000
MOST_TASKS = 20
MOST_OPEN_RUNS = 50
ANSWERING = (Run.Kind.CHAT, Run.Kind.TASK)
PARTS = ("title", "state", "tasks", "opening", "pending", "stop", "trace")
_RENDERED: Kept[str, SafeString] = Kept(4_000_000)


def _mark(*shown: Any) -> str:
    return f"{zlib.crc32(repr(shown).encode()):x}"


@dataclass
class Floor:
    message: Message
    latest: bool  # the last one spoken, while nothing is running: it can be answered, regenerated or continued
    queued: int | None  # the run that will answer it, while another is ahead
    failure: Run | None  # the run whose failure it tells, while nothing has followed
    can_retry: bool = False  # what that run worked on is still the last thing spoken

    @property
    def id(self) -> str:
        return f"message-{self.message.pk}"

    @property
    def html(self) -> SafeString:
        if len(text := self.message.text) > LONGEST_MARKDOWN:
            return format_html('<p class="lines">{}</p>', text)
        return _RENDERED.get(text) or _RENDERED.put(text, markdown(text))

    @property
    def fallback(self) -> str:
        """Which guard ended the agent's work on it."""
        why = explain(Outcome("budget_exhausted", self.message.info["fallback"]))
        return translated(why) if why else ""

    @property
    def mark(self) -> str:
        said = self.message
        alternatives = (said.swipe, len(said.swipes))
        return _mark(
            said.floor,
            said.text,
            said.hidden,
            said.info,
            alternatives,
            self.latest,
            self.queued,
            self.failure,
            self.can_retry,
        )


def _fitting(floors: list[Floor]) -> int:
    sizes = accumulate(len(each.message.text) for each in floors)
    return min(max(sum(size <= PAGE_CHARACTERS for size in sizes), FEWEST_MESSAGES), len(floors))


class Transcript:
    """Reads what it is asked for, once."""

    def __init__(self, actor: Actor, chat_id: int) -> None:
        self.actor, self.chat = actor, actor.find(Chat, chat_id)
        self.chat.team = actor.team

    @cached_property
    def open_runs(self) -> list[Run]:
        # Few runs are open and a chat may have very many, so `+ 0` steers the database to the status index.
        runs = Run.objects.filter(status__in=Run.OPEN).alias(of=F("chat_id") + 0).filter(of=self.chat.pk)
        due = runs.filter(kind__in=ANSWERING, due_at__lte=timezone.now() + BURST)  # a retry may be minutes away
        return list(due.order_by("-status", "id")[:MOST_OPEN_RUNS])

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
    def version(self) -> ProfileVersion | None:
        return version_for(self.chat)

    @property
    def profile_name(self) -> str:
        return self.version.profile.name if self.version else ""

    @property
    def agent_name(self) -> str:
        """Whose settings the next run takes."""
        if not self.chat.loop_enabled:
            return _("Agent off")
        if self.chat.character and self.chat.character.override_id:
            return _("The character's override")
        return self.profile_name or (_("Built-in story research") if self.chat.character else _("Assistant"))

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

    def page(self, before: int | None = None, *, still: bool = False) -> list[Floor]:
        end = self.chat.length if before is None else before
        shown = self.floors(floor__gte=end - PAGE_SIZE, floor__lt=end, still=still)
        return shown[len(shown) - _fitting(shown[::-1]) :]

    def page_from(self, first: int) -> list[Floor]:
        shown = self.floors(floor__gte=first, floor__lt=first + PAGE_SIZE, still=True)
        return shown[: _fitting(shown)]

    def floors(self, *, still: bool = False, **which: Any) -> list[Floor]:
        """A `still` page has no socket, so it offers nothing that starts a run."""
        idle = not (still or self.open_runs)
        messages = list(self.chat.messages.filter(**which).defer("folded", "foreign").order_by("floor"))
        latest = floors.last_spoken(self.chat.pk) if idle else None
        queued = {run.question_id: run.pk for run in self.behind if run.status == Run.Status.QUEUED}
        failed = messages and messages[-1].floor == self.chat.length - 1 and messages[-1].info.get("failed")
        failure = self.chat.runs.filter(pk=messages[-1].info.get("run")).first() if idle and failed else None
        shown = [Floor(each, each == latest, queued.get(each.pk), None) for each in messages]
        if failure:
            same = latest is not None and (latest.role == "user" or latest.pk == messages[-1].info.get("target"))
            shown[-1].failure, shown[-1].can_retry = failure, same or failure.generation_type == "impersonate"
        return shown

    def render(self, template: str, **context: Any) -> str:
        shared = {"actor": self.actor, "chat": self.chat, "transcript": self, "can_edit": self.actor.can_edit}
        return render_to_string(f"chat/{template}.html", shared | context)

    def part(self, name: str) -> tuple[str, str]:
        """Its mark and its HTML."""
        inner = self.render(f"parts/{name}")
        mark = _mark(inner)
        return mark, format_html('<div id="chat-{}" class="contents" data-mark="{}">{}</div>', name, mark, inner)
