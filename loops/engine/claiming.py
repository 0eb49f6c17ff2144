"""Which engine runs what: claims, leases, and giving up the runs of a process that died."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from functools import cache

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from loops.agent.guards import Outcome
from loops.db import Lock, hold, writing
from loops.engine.closing import close_run
from loops.engine.job import Job, job_for
from loops.engine.outcomes import Explained
from loops.engine.queue import tell_watchers
from loops.models import Run, Team
from loops.teams.spending import limit_reached

LEASE = timedelta(seconds=14)
BATCH = 25  # keeps the transaction short, and lets other workers take a share
TEAM_SHARE = 0.85  # of an engine's places; the rest stay free for other teams


def _loaded() -> QuerySet[Run]:
    return Run.objects.select_related("team", "chat", "question")


def _choose(worker: str) -> list[int]:
    """People first; then each team takes its turn, the least busy first. One run at a time in a lane."""
    now = timezone.now()
    columns = ("pk", "team_id", "lane", "status", "waiting", "worker", "attended", "due_at")
    rows = list(Run.objects.filter(status__in=Run.OPEN).order_by().values_list(*columns, named=True))
    running = [row for row in rows if row.status == Run.Status.RUNNING and not row.waiting]
    busy_lanes = {row.lane for row in running}
    load = Counter(row.team_id for row in running if row.worker == worker)
    room = min(settings.MAX_RUNS_AT_ONCE - load.total(), BATCH)
    ranked = []
    queued = (row for row in rows if row.status == Run.Status.QUEUED and row.due_at <= now)
    for row in sorted(queued, key=lambda row: (not row.attended, row.pk)):
        if not (row.lane and row.lane in busy_lanes) and load[row.team_id] < settings.MAX_RUNS_AT_ONCE * TEAM_SHARE:
            busy_lanes.add(row.lane)
            load[row.team_id] += 1
            ranked.append((not row.attended, load[row.team_id], row.pk))
    return [pk for *_, pk in sorted(ranked)[: max(room, 0)]]


def claim(worker: str) -> tuple[list[Job], bool]:
    """Starts some queued runs. Also says whether more may be waiting."""
    if not Run.objects.filter(status=Run.Status.QUEUED).exists():
        return [], False
    jobs, refused = [], []
    over_limit = cache(limit_reached)
    teams: dict[int, Team] = {}
    with writing():
        hold(Lock.CLAIMING)
        chosen, now = _choose(worker), timezone.now()
        lease = {"status": Run.Status.RUNNING, "worker": worker, "lease_until": now + LEASE}
        Run.objects.filter(pk__in=chosen, status=Run.Status.QUEUED).update(**lease, started_at=now)
        for run in _loaded().filter(pk__in=chosen, worker=worker).order_by("pk"):
            run.team = teams.setdefault(run.team_id, run.team)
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
        own.update(lease_until=timezone.now() + LEASE)


def held_by(worker: str) -> dict[int, bool]:
    """The runs that are still this worker's, and whether each was asked to stop."""
    return dict(Run.objects.filter(worker=worker, status=Run.Status.RUNNING).values_list("pk", "stop_requested"))


def give_up_orphans(alive: Collection[int], *, all_of_them: bool = False) -> None:
    """Ends runs whose lease has lapsed. An embedded server that has just started knows that every other is dead."""
    running = Run.objects.filter(status=Run.Status.RUNNING)
    lapsed = running if all_of_them else running.filter(lease_until__lt=timezone.now())
    for pk in set(lapsed.values_list("pk", flat=True)) - set(alive):
        if run := _loaded().filter(pk=pk).first():
            close_run(job_for(run), Outcome("failed", "interrupted"))
