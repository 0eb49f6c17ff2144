"""What happens when a task's time comes: a run, a check of its watched page, or a recorded skip."""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops.db import PASSING_FAULTS, writing
from loops.models import DailyUsage, Run, Task, Team
from loops.notifying.deliveries import tell_team
from loops.scheduling.alarms import arm
from loops.scheduling.lifetime import pause, stop_if_spent
from loops.scheduling.records import record
from loops.scheduling.starting import is_busy, queue_run
from loops.scheduling.watching import begin_check
from loops.statements import Select, update
from loops.teams.spending import limit_reached, local_day, next_day_begins
from loops.wording import Wording, english, worded

log = logging.getLogger(__name__)
LATE = timedelta(seconds=30)
BUSY = worded(gettext_noop("Skipped: the last run was still going."))


@Select
def _due(task_id: str, slot: datetime) -> QuerySet[Task]:
    """The scheduler holds many tasks at once, so it waits for none: the timer comes back to one that is held."""
    tasks = Task.objects.select_for_update(of=["self", "chat"], no_key=True, skip_locked=True)
    return tasks.select_related("team", "chat").filter(pk=task_id, next_fire_at=slot)


def fire(task_id: str, slot: datetime) -> None:
    """Runs inside the scheduler's transaction. One broken task must not hold up the others."""
    try:
        with transaction.atomic():
            for task in _due(task_id, slot):
                task.schedule_id = None  # the scheduler deletes the row itself
                _fire(task, slot)
                update(task)
    except PASSING_FAULTS:
        log.exception("A fire met a database fault, and will be tried again", extra={"task": task_id})
    except Exception:
        log.exception("A task could not be fired", extra={"task": task_id})
        _set_aside(task_id)


def _set_aside(task_id: str) -> None:
    why = worded(gettext_noop("Its stored schedule could not be read. Edit it or make it again."))
    try:
        with transaction.atomic():
            task = Task.objects.get(pk=task_id)
            pause(task, why)
            task.save()
    except Exception:  # not even the row can be read
        Task.objects.filter(pk=task_id).update(status=Task.Status.PAUSED, next_fire_at=None, why=why)


def _fire(task: Task, slot: datetime) -> None:
    now, timetable = timezone.now(), task.timetable
    busy = is_busy(task)
    if not busy:  # otherwise its caps are looked at when that run ends
        stop_if_spent(task)
    if task.status != Task.Status.ACTIVE:
        arm(task, None)
        return
    if now - slot > LATE:
        template = gettext_noop("Slots missed while the server was down: %(count)s. One run catches up.")
        record(task, "missed", worded(template, count=1 + timetable.count_between(slot, now)))
    if busy:
        record(task, "skipped", BUSY)
        arm(task, timetable.next_after(now) or now + timedelta(minutes=1))
    else:
        arm(task, timetable.next_after(now))
        start(task, slot)


def start(task: Task, slot: datetime | None = None) -> Run | None:
    """The task's next run, or the check that comes before it."""
    if why := limit_reached(task.team):
        wait_for_next_day(task, why)
    elif task.watch_url:
        begin_check(task, slot)
    else:
        return queue_run(task, slot)
    return None


def wait_for_next_day(task: Task, why: Wording) -> None:
    """A task on the clock skips its slots. One that has no other time runs when the next day begins."""
    record(task, "skipped", why)
    task.why = why
    if not task.next_fire_at:
        arm(task, next_day_begins(task.team))
    tell_of_daily_limit(task.team, why)


def tell_of_daily_limit(team: Team, why: Wording) -> None:
    today = local_day(team)
    if Team.objects.filter(pk=team.pk).exclude(limit_told_on=today).update(limit_told_on=today):
        tell_team(team, english(why))


def tell_of_daily_limits() -> None:
    """A chore, for teams that passed their limit between fires."""
    spending = DailyUsage.objects.filter(day__gte=timezone.now().date() - timedelta(days=1)).values("team")
    for team in Team.objects.filter(pk__in=spending):
        if team.limit_told_on != local_day(team) and (why := limit_reached(team)):
            with writing():
                tell_of_daily_limit(team, why)
