"""Which engine runs what: claims, leases, and giving up the runs of a process that died."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from loops.agent.guards import Outcome
from loops.db import Lock, hold, writing
from loops.engine.closing import close_run
from loops.engine.job import Job, job_for
from loops.engine.outcomes import Explained
from loops.engine.queue import tell_watchers
from loops.models import Run
from loops.statements import Select, Update
from loops.teams.spending import limit_reached

LEASE = timedelta(seconds=14)
BATCH = 25  # keeps the transaction short, and lets other workers take a share
TEAM_SHARE = 0.85  # of an engine's places; the rest stay free for other teams
QUEUED, RUNNING = Run.Status.QUEUED.value, Run.Status.RUNNING.value


class Open(NamedTuple):
    pk: int
    team_id: int
    task_id: str | None
    lane: str
    status: str
    waiting: bool
    worker: str
    attended: bool


@Select
def _open_runs(now: datetime) -> QuerySet[Any]:
    return Run.objects.filter(status__in=Run.OPEN, due_at__lte=now).values_list(*Open._fields)


@Select
def _any_queued() -> QuerySet[Any]:
    return Run.objects.filter(status=Run.Status.QUEUED).values_list("pk")[:1]


@Update
def _take(run_ids: list[int], worker: str, now: datetime, until: datetime) -> Any:
    lease = {"status": Run.Status.RUNNING, "worker": worker, "lease_until": until, "started_at": now}
    return Run.objects.filter(pk__in=run_ids, status=Run.Status.QUEUED), lease


@Select
def _loaded(run_ids: list[int]) -> QuerySet[Run]:
    return Run.objects.select_related("team", "chat", "question", "task").filter(pk__in=run_ids).order_by("pk")


@Select
def _held(worker: str) -> QuerySet[Any]:
    return Run.objects.filter(worker=worker, status=Run.Status.RUNNING).values_list("pk", "stop_requested")


def _choose(worker: str) -> list[int]:
    """A team with nothing running comes first, then people, then the least busy team. One run at a time in a lane."""
    rows = [Open(*row) for row in _open_runs(timezone.now())]
    running = [row for row in rows if row.status == RUNNING and not row.waiting]
    busy_lanes = {row.lane for row in running}
    busy_tasks = {row.task_id for row in rows if row.task_id and row.status == RUNNING}  # waiting or not
    load = Counter(row.team_id for row in running if row.worker == worker)
    room = min(settings.MAX_RUNS_AT_ONCE - load.total(), BATCH)
    share, ranked = max(int(settings.MAX_RUNS_AT_ONCE * TEAM_SHARE), 1), []
    queued = (row for row in rows if row.status == QUEUED and row.task_id not in busy_tasks)
    for row in sorted(queued, key=lambda row: (not row.attended, row.pk)):
        if not (row.lane and row.lane in busy_lanes) and load[row.team_id] < share:
            busy_lanes.add(row.lane)
            load[row.team_id] += 1
            ranked.append((load[row.team_id] > 1, not row.attended, load[row.team_id], row.pk))
    return [pk for *_, pk in sorted(ranked)[: max(room, 0)]]


def claim(worker: str) -> tuple[list[Job], bool]:
    """Starts some queued runs. Also says whether more may be waiting."""
    if not _any_queued():
        return [], False
    jobs, refused = [], []
    over_limit = cache(limit_reached)
    with writing():
        hold(Lock.CLAIMING)
        chosen, now = _choose(worker), timezone.now()
        if not (chosen and _take(chosen, worker, now, now + LEASE)):
            return [], False
        for run in (each for each in _loaded(chosen) if each.worker == worker):
            job = job_for(run)
            why = None if run.attended else over_limit(run.team)
            if outcome := Explained("cancelled", "daily_limit", why=why) if why else job.admit():
                run.started_at = None
                run.save(update_fields=["started_at"])
                refused.append((job, outcome))
            else:
                jobs.append(job)
                tell_watchers(run)
    for job, outcome in refused:
        close_run(job, outcome)
    return jobs, len(chosen) == BATCH or bool(refused)


def renew(worker: str, run_ids: Collection[int]) -> None:
    with writing():
        own = Run.objects.filter(pk__in=run_ids, worker=worker, status=Run.Status.RUNNING)
        locked = list(
            own.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True)
        )  # as the writer does
        Run.objects.filter(pk__in=locked).update(lease_until=timezone.now() + LEASE)


def held_by(worker: str) -> dict[int, bool]:
    """The runs that are still this worker's, and whether each was asked to stop."""
    return dict(_held(worker))


def give_up_orphans(alive: Collection[int], *, all_of_them: bool = False) -> None:
    """Ends runs whose lease has lapsed. An embedded server that has just started knows that every other is dead."""
    running = Run.objects.filter(status=Run.Status.RUNNING)
    lapsed = running if all_of_them else running.filter(lease_until__lt=timezone.now())
    for pk in set(lapsed.values_list("pk", flat=True)) - set(alive):
        if (run := _loaded.first([pk])) and run.lease_until and (all_of_them or run.lease_until < timezone.now()):
            close_run(job_for(run), Outcome("failed", "interrupted"))
