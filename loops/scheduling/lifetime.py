"""How a task pauses and stops. Each way is told in its chat, on the board and through its notifiers."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops.chat import floors
from loops.credits import as_text
from loops.db import writing
from loops.models import Task, User
from loops.notifying.deliveries import tell_task
from loops.scheduling.alarms import arm
from loops.scheduling.records import record
from loops.statements import Select, update
from loops.wording import Wording, english, worded

_STOPS = {
    "max_turns": gettext_noop("Scheduled task %(id)s stopped: it used %(used)s of %(cap)s turns."),
    "max_credits": gettext_noop("Scheduled task %(id)s stopped: it used %(used)s of %(cap)s credits."),
    "expired": gettext_noop("Scheduled task %(id)s stopped: it expired."),
    "chat_closed": gettext_noop("Scheduled task %(id)s stopped: its chat was closed."),
    "no_wakeup": gettext_noop("Scheduled task %(id)s stopped: the agent set no next wake-up."),
    "agent": gettext_noop("Scheduled task %(id)s stopped: the agent ended it. %(reason)s"),
    "deleted": gettext_noop("Scheduled task %(id)s stopped: it was deleted."),
    "done": gettext_noop("Scheduled task %(id)s stopped: it has no more times to run."),
}


@Select
def _locked(task_id: str) -> QuerySet[Task]:
    return Task.objects.select_for_update(no_key=True).filter(pk=task_id)


@contextmanager
def holding(task: Task) -> Iterator[Task]:
    """The task as it stands, locked, and saved afterwards."""
    with writing():
        floors.locked(task.chat_id)
        (held,) = _locked(task.pk)
        yield held
        update(held)


def _end(task: Task, status: Task.Status, why: Wording, user: User | None) -> None:
    task.status, task.why, task.checking_since = status, why, None
    arm(task, None)
    floors.announce(floors.locked(task.chat_id), why, task=task.pk)
    record(task, status.value, why, user=user)
    tell_task(task, english(why), team_too=True)


def stop(task: Task, stop_reason: str, user: User | None = None, **values: object) -> None:
    if task.status != Task.Status.STOPPED:
        task.stop_reason, task.stopped_at = stop_reason, timezone.now()
        _end(task, Task.Status.STOPPED, worded(_STOPS[stop_reason], id=task.pk, **values), user)


def pause(task: Task, why: Wording, user: User | None = None) -> None:
    if task.status == Task.Status.ACTIVE:
        wording = worded(gettext_noop("Scheduled task %(id)s paused. %(why)s"), id=task.pk, why=why)
        _end(task, Task.Status.PAUSED, wording, user)


def spent(task: Task) -> tuple[str, dict[str, Any]] | None:
    """The cap or the expiry that it has reached, and the figures. When both caps are reached, turns is named."""
    if task.max_turns is not None and task.turns_used >= task.max_turns:
        return "max_turns", {"used": task.turns_used, "cap": task.max_turns}
    if task.max_microcredits is not None and task.microcredits >= task.max_microcredits:
        return "max_credits", {"used": as_text(task.microcredits), "cap": as_text(task.max_microcredits)}
    return ("expired", {}) if task.expires_at and task.expires_at <= timezone.now() else None


def stop_if_spent(task: Task) -> None:
    if reached := spent(task):
        stop(task, reached[0], **reached[1])


def stop_by_agent(task_id: str, reason: str) -> None:
    if task := Task.objects.filter(pk=task_id).first():
        with holding(task) as held:
            stop(held, "agent", reason=reason)


def stop_for_closed_chat(chat_id: int) -> None:
    for task in _live(Task.objects.filter(chat_id=chat_id, durable=False)):
        with holding(task) as held:
            stop(held, "chat_closed")


def pause_tasks_of(team_id: int, owner: User, why: Wording) -> None:
    for task in _live(Task.objects.filter(team_id=team_id, owner=owner)):
        with holding(task) as held:
            pause(held, why)


def expire_tasks() -> None:
    """A chore. It also warns a day ahead, of tasks that were made to last longer than that."""
    now, day = timezone.now(), timedelta(days=1)
    for task in _live(Task.objects.filter(expires_at__lte=now)):
        with holding(task) as held:
            if held.expires_at and held.expires_at <= now:  # it may have been edited meanwhile
                stop(held, "expired")
    for task in _live(Task.objects.filter(expires_at__lte=now + day, expiry_told=False)):
        with holding(task) as held:
            if held.expiry_told or not held.expires_at or held.expires_at > now + day:
                continue
            held.expiry_told = True
            if held.expires_at - held.created_at > day:
                why = worded(gettext_noop("Scheduled task %(id)s expires within a day."), id=held.pk)
                record(held, "expiring", why)
                tell_task(held, english(why), team_too=True)


def _live(tasks: QuerySet[Task]) -> list[Task]:
    return list(tasks.filter(status__in=Task.LIVE).only("chat_id"))
