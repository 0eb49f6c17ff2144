"""What the studio's three kinds of run share."""

from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.agent.guards import Outcome
from loops.engine.job import CannotRun, Job
from studio import improving
from studio.drafts import tell_page
from studio.models import Draft

GONE = gettext_noop("What this run was for has been deleted, or its author may no longer see it.")


class DraftJob(Job):
    """A run on behalf of a draft's author. It commits nothing that its tools left pending."""

    def find_author(self) -> Actor:
        draft = Draft.objects.filter(pk=self.run.input["draft"]).first()
        if not (actor := draft and improving.author_of(draft)):
            raise CannotRun(GONE, "draft_gone")
        return actor

    def admit(self) -> Outcome | None:
        tell_page(self.run.input["draft"])
        improvement_id = self.run.input.get("improvement")
        return improving.admit(improvement_id) if improvement_id else None

    def commit(self, outcome: Outcome) -> None:
        tell_page(self.run.input["draft"])
        if improvement_id := self.run.input.get("improvement"):
            improving.advance(improvement_id, self.run)
