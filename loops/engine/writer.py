"""Stores the events and charges of all of an engine's runs, in at most one transaction every 20 ms."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet

from loops import live
from loops.db import PASSING_FAULTS, in_thread, writing
from loops.llm.types import Attempt
from loops.models import Charge, DailyUsage, Event, Run, Task, TaskUsage
from loops.models.usage import AMOUNTS
from loops.statements import Select, insert_rows
from loops.teams.spending import local_day

EventRow = tuple[int, int, datetime, str, str]  # run, seq, at, type, data
log = logging.getLogger(__name__)
BATCH_SECONDS = 0.02
GATHER_SECONDS = 0.002  # after a quiet spell: long enough for the events that come together


@dataclass
class Batch:
    events: list[EventRow] = field(default_factory=list)
    charges: list[tuple[Run, int, datetime, Attempt]] = field(default_factory=list)
    tried: bool = False

    def by_run(self) -> list[Batch]:
        parts: dict[int, Batch] = defaultdict(Batch)
        for event in self.events:
            parts[event[0]].events.append(event)
        for charge in self.charges:
            parts[charge[0].pk].charges.append(charge)
        return list(parts.values())


class Writer:
    def __init__(self, worker: str) -> None:
        self.worker = worker
        self.thread = ThreadPoolExecutor(1, "qloop-writer")
        self.trouble = ""  # for the health check, which anyone may read
        self._batch = Batch()
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0
        self._storing = asyncio.Lock()

    def add_event(self, run: Run, seq: int, at: datetime, type: str, data: str) -> None:
        self._batch.events.append((run.pk, seq, at, type, data))
        if not self._timer:
            loop = asyncio.get_running_loop()
            self._due = max(self._due + BATCH_SECONDS, loop.time() + GATHER_SECONDS)
            self._timer = loop.call_at(self._due, live.spawn, self.flush)

    def add_charge(self, run: Run, number: int, at: datetime, attempt: Attempt) -> None:
        """An event always follows before the loop is yielded, or the run ends and flushes."""
        self._batch.charges.append((run, number, at, attempt))

    async def flush(self) -> None:
        await asyncio.shield(self._flush())  # a run that is stopped must not take the others' events with it

    async def _flush(self) -> None:
        async with self._storing:
            if self._timer:
                self._timer.cancel()
                self._due = min(self._due, asyncio.get_running_loop().time())  # a run's end does not wait for it
            batch, self._batch, self._timer = self._batch, Batch(), None
            if batch.events or batch.charges:
                await self._store(batch)

    async def _store(self, batch: Batch) -> None:
        try:
            stored = await self.insist(_store, batch, self.worker)
        except Exception:
            if len(parts := batch.by_run()) == 1:
                log.exception("The database refuses a run's events or charges")
                return
            for part in parts:  # one run's bad row must not cost the others theirs
                await self._store(part)
        else:
            for run_id, seq in stored.items():
                await live.send(live.run(run_id), "events", {"seq": seq})

    async def insist[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Runs a write in the writer's thread, again and again while the database is away or the disk is full."""
        pause = 0.1
        while True:
            try:
                result = await in_thread(function, *arguments, threads=self.thread)
            except PASSING_FAULTS as fault:
                self.trouble = "the database takes no writes"
                log.error("The database took no write, which will be tried again: %s", str(fault).strip())
                await asyncio.sleep(pause)
                pause = min(pause * 2, 2)
            else:
                self.trouble = ""
                return result


@Select
def _hold(run_ids: list[int]) -> QuerySet[Any]:
    runs = Run.objects.filter(pk__in=run_ids)
    return runs.select_for_update(no_key=True).order_by("pk").values_list("pk", "worker", "status")


def _store(batch: Batch, worker: str) -> dict[int, int]:
    """Returns the last seq stored of each run. A run that is no longer this worker's keeps only its charges."""
    retrying, batch.tried = batch.tried, True
    with writing():
        held = _hold(list({event[0] for event in batch.events} | {charge[0].pk for charge in batch.charges}))
        own = {pk for pk, *holder in held if holder == [worker, Run.Status.RUNNING]}
        events = [event for event in batch.events if event[0] in own]
        store_events(events)
        if batch.charges:
            run, number, *_ = batch.charges[0]
            # A commit whose answer was lost may have gone through.
            if not (retrying and Charge.objects.filter(run_id=run.pk, number=number).exists()):
                for run, *_, attempt in (charge for charge in batch.charges if charge[0].pk not in own):
                    _add_late(run, attempt)
                store_charges(batch.charges)
    return {event[0]: event[1] for event in events}


def _add_late(run: Run, attempt: Attempt) -> None:
    """Another engine has given the run up and made its totals. What it spent still counts against its task's cap."""
    more = {name: F(name) + amount for name, amount in zip(AMOUNTS, _amounts(attempt), strict=True)}
    Run.objects.filter(pk=run.pk).update(**more)
    Task.objects.filter(pk=run.task_id or "").update(microcredits=more["microcredits"])


def _amounts(attempt: Attempt) -> tuple[int, ...]:
    usage = attempt.usage
    return usage.input_tokens, usage.cached_tokens, usage.output_tokens, attempt.microcredits


def store_events(events: Sequence[EventRow]) -> None:
    adapt = connection.ops.adapt_datetimefield_value
    rows = ((run_id, seq, adapt(at), type, data) for run_id, seq, at, type, data in events)
    insert_rows(Event, ("run_id", "seq", "at", "type", "json"), rows, "ON CONFLICT DO NOTHING")


def store_charges(charges: Sequence[tuple[Run, int, datetime, Attempt]]) -> None:
    adapt, adapt_day = connection.ops.adapt_datetimefield_value, connection.ops.adapt_datefield_value
    rows, spending = [], []
    for run, number, at, attempt in charges:
        task, model, source, amounts = run.task_id or "", attempt.model[:200], attempt.price_source, _amounts(attempt)
        estimated = attempt.usage.estimated or source == "estimate"
        rows.append((run.pk, number, run.team_id, adapt(at), estimated, task, model, source, *amounts))
        day = adapt_day(local_day(run.team, at))
        spending.append(((run.team_id, day, model, source, run.kind, run.author_id or 0, task), amounts))
    columns = ("run_id", "number", "team_id", "at", "estimated", "task_id", "model", "price_source")
    insert_rows(Charge, columns + AMOUNTS, rows)
    for table in (DailyUsage, TaskUsage):
        _add_to(table, spending)


def _add_to(table: type[DailyUsage | TaskUsage], spending: list[tuple[tuple[Any, ...], tuple[int, ...]]]) -> None:
    parts = defaultdict(list)
    for key, amounts in spending:
        parts[key[: len(table.KEY)]].append(amounts)
    sums = [(*key, *map(sum, zip(*parts[key], strict=True))) for key in sorted(parts)]  # one order, so no deadlock
    additions = ", ".join(f"{name} = {table._meta.db_table}.{name} + excluded.{name}" for name in AMOUNTS)
    insert_rows(table, table.KEY + AMOUNTS, sums, f"ON CONFLICT ({', '.join(table.KEY)}) DO UPDATE SET {additions}")
