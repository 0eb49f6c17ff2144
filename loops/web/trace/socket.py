import math
import re
from typing import Any

from loops import live
from loops.errors import Refusal
from loops.models import Run
from loops.web.sockets import LiveSocket
from loops.web.trace.panel import Feed, pending_approvals


class TraceSocket(LiveSocket):
    """Sends the events past the page's `after` to the panel that it names."""

    after: int | None = None
    finished = False
    approvals: list[int] | None = None

    def subscribe(self, **route: Any) -> list[str]:
        self.run_id = self.actor.find(Run, route["run_id"]).pk
        self.feed = Feed.of(self.run_id)
        return [live.run(self.run_id)]

    def refresh(self, news: list[live.News], **route: Any) -> str:
        if self.after is None:
            self.after, self.panel = self._read_cursor()
        if not news:
            self.actor.find(Run, self.run_id)
        stored = max((0 if each["what"] == "text" else each.get("seq", math.inf) for each in news), default=math.inf)
        html, about_approvals = "", not news or any(each["what"] == "approval" for each in news)
        while self.after < stored and not self.finished:
            if not (batch := self.feed.after(self.after, can_edit=self.actor.can_edit)):
                break
            html += batch.for_panel(self.panel)
            self.after, self.finished = batch.last, batch.finished
            about_approvals |= batch.about_approvals or (batch.finished and bool(self.approvals))
        return (self._approvals() if about_approvals else "") + html

    def _read_cursor(self) -> tuple[int, str]:
        after, panel = str(self.cursor.get("after", 0)), str(self.cursor.get("panel", "trace"))
        if not (re.fullmatch(r"[0-9]{1,9}", after) and re.fullmatch(r"[a-z][a-z0-9-]{0,30}", panel)):
            raise Refusal("cursor")
        return int(after), panel

    def _approvals(self) -> str:
        approvals = pending_approvals(self.actor, self.run_id)
        before, self.approvals = self.approvals, [each.pk for each in approvals]
        if before == self.approvals:
            return ""
        return self.render("trace/approvals.html", approvals=approvals, panel=self.panel)
