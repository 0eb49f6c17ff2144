"""django-q2's schedule rows. Each of a task's fires is a one-off row, since its cron has no zone per schedule."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django_q.models import Schedule

from loops.models import Task
from loops.statements import insert

FIRE = "loops.scheduling.firing.fire"
# django-q2 fires all due rows of its own cluster in one transaction. Rows wait under this name, and the timer
# releases a few at a time, so that the transaction stays short however many are due.
WAITING = "waiting"


def arm(task: Task, at: datetime | None) -> None:
    """Sets the task's one pending fire, or clears it. The caller saves the task."""
    if task.schedule_id:
        Schedule.objects.filter(pk=task.schedule_id, cluster=WAITING).delete()
    task.next_fire_at, task.schedule_id = at, None
    if at:
        row = Schedule(
            name=task.pk, func=FIRE, args=repr(task.pk), next_run=at, cluster=WAITING, intended_date_kwarg="slot"
        )
        task.schedule_id = insert(row).pk


def call_at(at: datetime, function: Callable[..., Any], *arguments: int | str) -> None:
    """Has one process call a module's function, within a second of that time."""
    Schedule.objects.create(func=f"{function.__module__}.{function.__name__}", args=repr(arguments), next_run=at)
