"""Drives django-q2's scheduler from the engine's event loop: its own cluster looks only every 30 s."""

import asyncio
import inspect
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.brokers import Broker
from django_q.models import Schedule
from django_q.scheduler import scheduler
from django_q.signing import SignedPackage

from loops import live
from loops.db import Lock, hold, in_thread, turn_to_write, writing
from loops.models import Chat, Task
from loops.scheduling.alarms import FIRE, WAITING, arm
from loops.scheduling.firing import fire
from loops.statements import Select

LOOK_SECONDS = 0.2
STUCK_SECONDS = 0.03  # when the first task did not fire: another process has it, or nothing can be written
CHORE_SECONDS = 1
OUTAGE_SECONDS = 30
BATCH = 25
CHORES = (  # each runs once a minute, in one process
    "loops.scheduling.lifetime.expire_tasks",
    "loops.chat.chats.close_abandoned",
    "loops.library.batches.sweep",
    "loops.scheduling.firing.tell_of_daily_limits",
    "loops.scheduling.daily_limit.release_all",
    "loops.scheduling.watching.check_forgotten",
    "loops.notifying.deliveries.send_forgotten",
    "loops.housekeeping.retention.apply_retention",
)


class EngineBroker(Broker):
    """Takes what the scheduler hands over, inside its transaction: a fire is stored with it or not at all."""

    def enqueue(self, task: str) -> str:
        package = SignedPackage.loads(task)
        if package["func"] == FIRE:
            fire(package["args"][0], datetime.fromisoformat(package["kwargs"]["slot"]))
        else:
            live.spawn_on_commit(_call, package["func"], *package["args"])
        return package["id"]


async def _call(path: str, *arguments: Any) -> None:
    function = import_string(path)
    await (function(*arguments) if inspect.iscoroutinefunction(function) else in_thread(function, *arguments))


@Select
def _earliest() -> QuerySet[Any]:
    return Task.objects.exclude(next_fire_at=None).order_by("next_fire_at").values_list("next_fire_at", "pk")[:1]


@Select
def _released_rows(now: datetime) -> QuerySet[Any]:
    return Schedule.objects.filter(next_run__lt=now).exclude(cluster=WAITING).values_list("pk")[:1]


def earliest_fire() -> datetime | None:
    return next((at for at, _ in _earliest()), None)


def add_chores() -> None:
    with writing():
        hold(Lock.SCHEDULING)
        chores = Schedule.objects.filter(schedule_type=Schedule.MINUTES)
        chores.exclude(func__in=CHORES).delete()
        for path in set(CHORES) - set(chores.values_list("func", flat=True)):
            Schedule.objects.create(func=path, schedule_type=Schedule.MINUTES, minutes=1)


def excuse_silence() -> None:
    """No terminal could send its heartbeat during an outage, so each gets its full time again."""
    with writing():
        Chat.objects.filter(heartbeat_at__lt=timezone.now() - timedelta(seconds=OUTAGE_SECONDS)).update(
            heartbeat_at=timezone.now()
        )


def run_schedules() -> None:
    """Fires a batch of the tasks that are due, and starts the chores that are."""
    now = timezone.now()
    fires = (at := earliest_fire()) and at < now
    if not (fires or _released_rows(now)):
        return
    with _only_scheduler() as granted:
        if granted:
            if fires:
                _release(now)
            with turn_to_write():
                scheduler(broker=EngineBroker())


@contextmanager
def _only_scheduler() -> Iterator[bool]:
    """On a second connection, because django-q2 hands the first back to the pool before its transaction."""
    if not (pool := getattr(connection, "pool", None)):
        yield True
        return
    with connection.wrap_database_errors, pool.connection() as guard, guard.transaction():
        yield guard.execute("SELECT pg_try_advisory_xact_lock(%s)", [Lock.SCHEDULING.value]).fetchone()[0]


def _release(now: datetime) -> None:
    due = Task.objects.filter(next_fire_at__lt=now).order_by("next_fire_at")
    with writing():
        rows = dict(due.values_list("pk", "schedule_id")[:BATCH])
        free = Schedule.objects.filter(pk__in=rows.values()).select_for_update(skip_locked=True)
        present = set(free.values_list("pk", flat=True))
        Schedule.objects.filter(pk__in=present).update(cluster=settings.Q_CLUSTER["name"])
        # A fire that found its task held, or met a database fault, has used up its row and not moved the task on.
        lost = due.filter(pk__in=[pk for pk, row in rows.items() if row not in present])
        for task in lost.select_for_update(no_key=True, skip_locked=True).only("next_fire_at", "schedule_id"):
            arm(task, task.next_fire_at)
            task.save(update_fields=["schedule_id"])


class Timer:
    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "qloop-timer")
        self.ran_at = 0.0
        self.behind = self._was_due = False  # behind: more tasks were due than one batch fired

    async def start(self) -> None:
        await in_thread(excuse_silence, threads=self.thread)
        await in_thread(add_chores, threads=self.thread)

    async def tick(self) -> None:
        await asyncio.sleep(await in_thread(self._look, threads=self.thread))

    def _look(self) -> float:
        """Returns how long to sleep: until the next fire, if that comes before the next look."""
        first = _earliest.first()
        if self.ran_at and time.monotonic() - self.ran_at > OUTAGE_SECONDS:
            excuse_silence()
        wait = (first[0] - timezone.now()).total_seconds() if first else LOOK_SECONDS
        self.behind = wait < 0 and self._was_due
        self._was_due = wait < 0
        if wait < 0 or time.monotonic() - self.ran_at > CHORE_SECONDS:
            run_schedules()
            self.ran_at = time.monotonic()
            return STUCK_SECONDS if wait < 0 and _earliest.first() == first else 0.005
        return min(wait + 0.001, LOOK_SECONDS)
