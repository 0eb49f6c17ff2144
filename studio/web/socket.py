from typing import Any

from django.utils.translation import gettext as _

from loops import live
from loops.errors import NotFound
from loops.web.sockets import LiveSocket
from studio.drafts import group
from studio.models import Draft
from studio.web import parts


class DraftSocket(LiveSocket):
    pause = 0.1

    def subscribe(self, **route: Any) -> list[str]:
        if route["tab"] not in parts.TABS:
            raise NotFound(_("There is nothing at this address."))
        self._sent: list[str] = []
        return [group(self.actor.find(Draft, route["draft_id"]).pk)]

    def refresh(self, news: list[live.News], **route: Any) -> str:
        """Only the parts that changed, so that focus and selection in the others stay."""
        context = parts.context_of(self.actor, **route)
        before, self._sent = self._sent, [self.render(name, **context) for name in parts.templates_of(route["tab"])]
        return "".join(part for part in self._sent if part not in before)
