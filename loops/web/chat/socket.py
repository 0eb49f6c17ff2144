from itertools import pairwise
from typing import Any

from django.db.models import Min
from django.utils.html import format_html

from loops import live
from loops.templatetags.prose import markdown
from loops.web.chat.transcript import PARTS, Transcript
from loops.web.sockets import LiveSocket

MOST_WATCHED = 300  # messages further up the page stay as they were loaded


class ChatSocket(LiveSocket):
    """The page lists its pieces as `id:mark`, and is sent those that differ from the chat."""

    pause = 0.03
    marks: dict[str, str] | None = None
    basis: tuple[Any, ...] = ()  # what the messages were last compared on
    writing: int | None = None  # the run whose answer is streaming in
    draft = ""
    tasks: frozenset[str] = frozenset()

    def subscribe(self, **route: Any) -> list[str]:
        return [live.chat(Transcript(self.actor, route["chat_id"]).chat.pk), live.team(self.actor.team.pk)]

    def refresh(self, news: list[live.News], **route: Any) -> str:
        if self.marks is None:
            pieces = str(self.cursor.get("shown", "")).split()
            self.marks = dict(piece.partition(":")[::2] for piece in pieces)
        drafts = [each["text"] for each in news if each["what"] == "text"]
        self.draft = drafts[-1] if drafts else self.draft
        html, pending = "", self.marks.get("chat-pending")
        if not news or len(drafts) < len(news):
            html = self._differences(Transcript(self.actor, route["chat_id"]), self.marks)
        if self.writing and (drafts or (self.draft and pending != self.marks["chat-pending"])):
            html += format_html('<div id="draft" class="prose">{}</div>', markdown(self.draft))
        return html

    def concerns(self, news: live.News) -> bool:
        return news["what"] != "task" or news.get("task") in self.tasks

    def _differences(self, transcript: Transcript, marks: dict[str, str]) -> str:
        writing = transcript.current.pk if transcript.current else None
        if writing != self.writing:
            self.writing, self.draft = writing, ""
            self.following = frozenset([live.run(writing)] if writing else [])
        self.tasks = frozenset(task.pk for task in transcript.tasks)
        html, basis = "", (transcript.chat.updated_at, [(run.pk, run.status) for run in transcript.open_runs])
        if basis != self.basis:
            self.basis, html = basis, self._messages(transcript, marks)
        for name in PARTS:
            mark, part = transcript.part(name)
            if marks.get(f"chat-{name}") != mark:
                marks[f"chat-{name}"] = mark
                html += part
        return html

    def _messages(self, transcript: Transcript, marks: dict[str, str]) -> str:
        listed = {name: marks.pop(name) for name in list(marks) if name.startswith("message-")}
        shown = dict(list(listed.items())[-MOST_WATCHED:])
        ids = [int(number) for name in shown if (number := name.removeprefix("message-")[:18]).isdecimal()]
        first = transcript.chat.messages.filter(pk__in=ids).aggregate(floor=Min("floor"))["floor"]
        if first is None or transcript.chat.length - first > 2 * MOST_WATCHED:
            floors = transcript.page()
            marks |= {floor.id: floor.mark for floor in floors}
            return transcript.render("messages", floors=floors) if floors or shown else ""
        floors = transcript.floors(floor__gte=first)
        marks |= {floor.id: floor.mark for floor in floors}
        html = "".join(transcript.render("gone", id=name) for name in shown if name not in marks)
        for before, floor in pairwise([floors[0], *floors]):
            if floor.id not in shown:
                new = transcript.render("floors", floors=[floor], arriving=True)
                html += format_html('<div hx-swap-oob="afterend:#{}">{}</div>', before.id, new)
            elif shown[floor.id] != marks[floor.id]:
                html += transcript.render("floors", floors=[floor])
        return html
