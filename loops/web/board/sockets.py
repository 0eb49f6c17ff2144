"""The live parts of the board, of a task's page, and of every page's navigation."""

import time
from typing import Any

from django.http import HttpRequest, QueryDict
from django.template.loader import get_template, render_to_string

from loops import live
from loops.text import clean
from loops.web.board.listing import banners, listing
from loops.web.board.task import details, find_task
from loops.web.pages import unread
from loops.web.sockets import POLL_SECONDS, LiveSocket


class TeamNewsSocket(LiveSocket):
    """Sends a part of the page only when it differs from what was last sent."""

    pause = 0.3

    def subscribe(self, **route: Any) -> list[str]:
        self._sent: dict[str, Any] = {}
        return [live.team(self.actor.team.pk)]

    def is_new(self, name: str, content: Any) -> bool:
        before, self._sent[name] = self._sent.get(name), content
        return before != content

    def changed(self, *templates: str, **context: Any) -> str:
        request = HttpRequest()  # for the links between pages, which keep the page's query
        request.GET = self.query  # type: ignore[assignment]
        parts = {name: render_to_string(name, {"actor": self.actor, **context}, request) for name in templates}
        return "".join(html for name, html in parts.items() if self.is_new(name, html))

    @property
    def query(self) -> QueryDict:
        typed = clean(str(self.cursor.get("query", ""))[:4000])
        return QueryDict(typed.replace("%00", ""))


class TeamSocket(TeamNewsSocket):
    """Open on every page, for the inbox's badge. The inbox itself also offers to show what is new."""

    def refresh(self, news: list[live.News], **route: Any) -> str:
        self.actor.membership.refresh_from_db(fields=["read_up_to"])
        count = unread(self.actor)
        parts = ["kit/unread_badge.html", *(["board/inbox_news.html"] if self.cursor.get("inbox") else [])]
        return "".join(self.render(part, unread=count) for part in parts) if self.is_new("unread", count) else ""


class BoardSocket(TeamNewsSocket):
    def refresh(self, news: list[live.News], **route: Any) -> str:
        self.actor.team.refresh_from_db(fields=["daily_limit", "time_zone"])
        shown = listing(self.actor, self.query)
        template = get_template("board/row.html")
        rows = {row["task"].pk: template.render({"actor": self.actor, **row}) for row in shown["rows"]}
        before, self._sent["rows"] = self._sent.get("rows", {}), rows
        above = self.changed("board/banners.html", **banners(self.actor))
        # Rows cannot share a message with anything else, so then the whole table goes.
        if self.is_new("order", (list(rows), shown["page"].paginator.count)) or above:
            self._sent.pop("board/table.html", None)
            return above + self.changed("board/table.html", **shown)
        return "".join(html for pk, html in rows.items() if html != before[pk])


class TaskSocket(TeamNewsSocket):
    PARTS = ("actions", "approvals", "summary", "latest", "runs", "history", "setup", "deliveries")
    _next_poll = 0.0

    def subscribe(self, **route: Any) -> list[str]:
        find_task(self.actor, route["task_id"])
        return super().subscribe()

    def refresh(self, news: list[live.News], **route: Any) -> str:
        task_id = route["task_id"]
        about_others = news and not any(each.get("task") == task_id for each in news)
        if about_others and time.monotonic() < self._next_poll:  # a delivery sends no news
            return ""
        self._next_poll = time.monotonic() + POLL_SECONDS
        context = details(self.actor, find_task(self.actor, task_id), self.query)
        return self.changed(*(f"board/task_{part}.html" for part in self.PARTS), **context)
