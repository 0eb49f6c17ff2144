from typing import Any

from loops import live
from loops.web.pages import unread
from loops.web.sockets import LiveSocket


class TeamSocket(LiveSocket):
    """Open on every page, for the inbox's badge."""

    pause = 0.25
    _unread: int | None = None

    def subscribe(self, **route: Any) -> list[str]:
        return [live.team(self.actor.team.pk)]

    def refresh(self, news: list[live.News], **route: Any) -> str:
        self.actor.membership.refresh_from_db(fields=["read_up_to"])
        shown, self._unread = self._unread, unread(self.actor)
        return "" if shown == self._unread else self.render("kit/unread_badge.html", unread=self._unread)
