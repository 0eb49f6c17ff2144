"""What the studio's three kinds of run share."""

from typing import cast

from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.agent.guards import Outcome
from loops.engine.job import CannotRun, Job
from loops.engine.outcomes import Explained
from loops.engine.trace import Trace
from loops.wording import worded
from studio import improving
from studio.drafts import tell_page
from studio.models import Draft, Improvement
from studio.taps import Capped, CapReached

GONE = gettext_noop("What this run was for has been deleted, or its author may no longer see it.")
_TOO_LATE = worded(gettext_noop("The improvement ended before this run."))


class DraftJob(Job):
    """A run on behalf of a draft's author. It commits nothing that its tools left pending."""

    improvement: Improvement | None = None  # as it stood at the start; no other run of it is running

    def find_author(self) -> Actor:
        draft = Draft.objects.filter(pk=self.run.input["draft"]).first()
        if not (actor := draft and improving.author_of(draft)):
            raise CannotRun(GONE, "draft_gone")
        return actor

    def admit(self) -> Outcome | None:
        tell_page(self.run.input["draft"])
        if improvement_id := self.run.input.get("improvement"):
            self.improvement = Improvement.objects.filter(pk=improvement_id, running=True).first()
            if not self.improvement:
                return Explained("cancelled", "improvement_ended", why=_TOO_LATE)
        return None

    async def perform(self, trace: Trace) -> Outcome:
        try:
            return await super().perform(cast(Trace, Capped(trace, self.improvement)) if self.improvement else trace)
        except CapReached as reached:
            return Explained("cancelled", "improvement_cap", why=reached.args[0])

    def commit(self, outcome: Outcome) -> None:
        tell_page(self.run.input["draft"])
        if improvement_id := self.run.input.get("improvement"):
            improving.advance(improvement_id, self.run)
