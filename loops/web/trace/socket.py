import math
import re
from collections.abc import Callable
from typing import Any

from django.utils import timezone, translation

from loops import live
from loops.errors import Refusal
from loops.models import Run
from loops.web.board.sockets import TeamNewsSocket
from loops.web.sockets import LiveSocket
from loops.web.trace.listing import listing
from loops.web.trace.panel import Batch, Feed, Reader, pending_approvals


class RunsSocket(TeamNewsSocket):
    """Hears of tasks' runs and of the end of those that it shows. Other new runs come with the poll."""

    pause = 1.0

    def refresh(self, news: list[live.News], **route: Any) -> str:
        shown = listing(self.actor, self.query)
        self.following = frozenset(live.ending(run.pk) for run in shown["runs"] if not run.ended)
        return self.changed("trace/run_list.html", **shown)


class TraceSocket(LiveSocket):
    """Sends the events past the page's `after` to the panel that it names."""

    panel = ""
    after = 0
    finished = False
    approvals: list[int] | None = None  # those that the page shows
    approvals_changed = True

    def subscribe(self, **route: Any) -> list[str]:
        self.run_id = self.actor.find(Run, route["run_id"]).pk
        self.feed = Feed.of(self.run_id)
        return [live.run(self.run_id)]

    def concerns(self, news: live.News) -> bool:
        return news["what"] != "text"

    async def update(self, news: list[live.News]) -> str:
        """Of a run's watchers, the first to hear of events renders them, and the rest need no thread or query."""
        if not news or any(each["what"] not in ("events", "ended") for each in news):
            return await super().update(news)
        async with self.feed.turn:
            html = self._advance(news, self.feed.ready)
            if self.approvals_changed or self._behind(news):
                html += await super().update(news)
        return html

    def refresh(self, news: list[live.News], **route: Any) -> str:
        if not self.panel:
            self.after, self.panel = self._read_cursor()
        if not news:
            self.approvals_changed |= self.actor.find(Run, self.run_id).waiting or bool(self.approvals)
        self.reader = Reader(self.actor.can_edit, translation.get_language(), timezone.get_current_timezone_name())
        events = self._advance(news, self.feed.read)
        return self._approvals() + events

    def _read_cursor(self) -> tuple[int, str]:
        after, panel = str(self.cursor.get("after", 0)), str(self.cursor.get("panel", "trace"))
        if not (re.fullmatch(r"[0-9]{1,9}", after) and re.fullmatch(r"[a-z][a-z0-9-]{0,30}", panel)):
            raise Refusal("cursor")
        return int(after), panel

    def _behind(self, news: list[live.News]) -> bool:
        """Only news of events says how many there are."""
        return not self.finished and self.after < max((each.get("seq", math.inf) for each in news), default=math.inf)

    def _advance(self, news: list[live.News], next_batch: Callable[[int, Reader], Batch | None]) -> str:
        html = ""
        while self._behind(news) and (batch := next_batch(self.after, self.reader)):
            html += batch.for_panel(self.panel)
            self.after, self.finished = batch.last, batch.finished
            self.approvals_changed |= batch.about_approvals or (batch.finished and bool(self.approvals))
        return html

    def _approvals(self) -> str:
        if not self.approvals_changed:
            return ""
        approvals = pending_approvals(self.actor, self.run_id)
        before, self.approvals, self.approvals_changed = self.approvals, [each.pk for each in approvals], False
        return (
            ""
            if before == self.approvals
            else self.render("trace/approvals.html", approvals=approvals, panel=self.panel)
        )
