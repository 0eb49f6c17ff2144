"""Letting tasks go on when the daily limit that held them no longer does."""

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops.models import Task, Team
from loops.scheduling.alarms import arm
from loops.scheduling.lifetime import holding
from loops.scheduling.records import record
from loops.scheduling.starting import has_no_slot_ahead
from loops.teams.spending import LIMIT_REACHED, limit_reached
from loops.wording import worded


def _held() -> QuerySet[Task]:
    return Task.objects.filter(status=Task.Status.ACTIVE, why__isnull=False, why__template=LIMIT_REACHED)


def release(team: Team) -> None:
    """A task that was put off to the next day runs now. One on the clock waits for its next slot."""
    if limit_reached(team):
        return
    for found in _held().filter(team=team).only("chat_id"):
        with holding(found) as task:
            if not _held().filter(pk=task.pk).exists():  # it ran or paused meanwhile
                continue
            task.why = None
            if has_no_slot_ahead(task) and task.next_fire_at:
                arm(task, min(task.next_fire_at, timezone.now()))
            record(task, "changed", worded(gettext_noop("The daily limit no longer holds it back.")))


def release_all() -> None:
    """A chore."""
    for team in Team.objects.filter(pk__in=_held().values("team")):
        release(team)
