"""Deletes what has outlived its team's retention span. Runs, charges and usage stay, so totals never change."""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from axes.models import AccessAttempt, AccessLog
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from loops.db import in_thread, writing
from loops.models import Approval, Delivery, Event, Invitation, Run, TaskRecord, Team

RUNS_A_BATCH, ROWS_A_BATCH = 10, 200
PAUSE_SECONDS = 0.02  # between two batches, for the other writers
PASS_SECONDS = 30  # a backlog is left for the next minute
LASTING_RECORDS = ("made", "changed", "paused", "stopped")  # who did what to a task
SIGN_IN_SPAN = timedelta(days=30)  # for the records of sign-ins, and for expired invitations
SHORT_TEXT = 100

Sweep = Callable[[], bool]  # deletes one batch, and says whether there may be more


async def apply_retention() -> None:
    """A chore. The sweeps take turns, so that one team's backlog does not hold up another's."""
    deadline = time.monotonic() + PASS_SECONDS
    sweeps = await in_thread(_sweeps)
    while sweeps and time.monotonic() < deadline:
        sweep = sweeps.pop(0)
        if await in_thread(sweep):
            sweeps.append(sweep)
            await asyncio.sleep(PAUSE_SECONDS)


def _sweeps() -> list[Sweep]:
    now = timezone.now()
    expired = (
        Session.objects.filter(expire_date__lt=now),
        Invitation.objects.filter(expires_at__lt=now - SIGN_IN_SPAN),
        *(model.objects.filter(attempt_time__lt=now - SIGN_IN_SPAN) for model in (AccessAttempt, AccessLog)),
    )
    sweeps: list[Sweep] = [partial(_delete_some, rows) for rows in expired]
    for team_id, days in Team.objects.values_list("pk", "trace_days"):
        before = now - timedelta(days=days)
        settled = Delivery.objects.filter(team=team_id, created_at__lt=before).exclude(status=Delivery.Status.PENDING)
        records = TaskRecord.objects.filter(team=team_id, at__lt=before).exclude(kind__in=LASTING_RECORDS)
        sweeps += [partial(_drop_traces, team_id, before), *(partial(_delete_some, old) for old in (settled, records))]
    return sweeps


def _delete_some(rows: QuerySet[Any]) -> bool:
    if keys := list(rows.values_list("pk", flat=True)[:ROWS_A_BATCH]):
        with writing():
            rows.filter(pk__in=keys).delete()
    return len(keys) == ROWS_A_BATCH


def _drop_traces(team_id: int, before: datetime) -> bool:
    runs = list(Run.objects.filter(team=team_id, trace_kept=True, finished_at__lt=before).only("input")[:RUNS_A_BATCH])
    if runs:
        for run in runs:
            run.trace_kept, run.input = False, {name: each for name, each in run.input.items() if _is_small(each)}
        with writing():
            Run.objects.bulk_update(runs, ["trace_kept", "input"])
            for model in (Event, Approval):
                model._default_manager.filter(run__in=runs).delete()
    return len(runs) == RUNS_A_BATCH


def _is_small(value: Any) -> bool:
    """Ids and flags stay; messages, pages and request bodies go."""
    return len(value) <= SHORT_TEXT if isinstance(value, str) else not isinstance(value, dict | list)
