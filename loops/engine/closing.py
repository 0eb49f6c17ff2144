"""The one way in which a run ends, whether it finished, was stopped, or lost its process."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from loops import live
from loops.access import Actor
from loops.agent.guards import Outcome
from loops.chat import floors
from loops.db import PASSING_FAULTS, writing
from loops.engine.job import Job, job_for
from loops.engine.outcomes import explain
from loops.engine.queue import tell_watchers
from loops.engine.trace import encode
from loops.engine.writer import store_events
from loops.models import Charge, Role, Run
from loops.models.usage import AMOUNTS
from loops.statements import Select, update
from loops.wording import english

log = logging.getLogger(__name__)


@Select
def _still_open(run_id: int, worker: str) -> QuerySet[Any]:
    row = Run.objects.filter(pk=run_id, status__in=Run.OPEN, worker=worker)
    return row.select_for_update(no_key=True).values_list("stop_requested")


@Select
def _charges(run_id: int) -> QuerySet[Any]:
    return Charge.objects.filter(run_id=run_id).values_list(*AMOUNTS, "estimated", "price_source")


def close_run(job: Job, outcome: Outcome, *, seq: int | None = None, rounds: int | None = None) -> None:
    """Ends the run, unless someone else has ended or claimed it since `job.run` was read."""
    run = job.run
    with writing():
        if run.chat_id:  # always the chat, then its runs, then its tasks, so that no two writers deadlock
            floors.hold(run.chat_id)
        if not (stop_requested := _still_open.first(run.pk, run.worker)):
            return
        if stop_requested[0]:
            outcome = Outcome("cancelled")
        if run.waiting:
            run.approvals.filter(status="pending").update(status="withdrawn")
        run.finished_at, run.waiting = timezone.now(), False
        run.version_id = job.version.pk if job.version else run.version_id
        run.rounds = _rounds_traced(run) if rounds is None else rounds
        add_up_charges(run)
        try:
            _commit(job, outcome)
        except PASSING_FAULTS:
            raise
        except Exception:
            log.exception("A run's result could not be stored", extra={"run": run.pk})
            outcome = Outcome("failed", "internal_error")
            try:
                _commit(job_for(run), outcome)
            except Exception:
                log.exception("Nor could its failure", extra={"run": run.pk})
                _record(run, outcome)
        _end_trace(run, run.events.aggregate(seq=Max("seq"))["seq"] or 0 if seq is None else seq)
        live.publish(live.run(run.pk), "ended")
        live.publish(live.ending(run.pk), "ended")
        tell_watchers(run)
    log.info("A run ended as %s", run.status, extra={"run": run.pk, "task": run.task_id, "reason": run.reason})


def _commit(job: Job, outcome: Outcome) -> None:
    with transaction.atomic():
        _record(job.run, outcome)
        job.commit(outcome)


def _record(run: Run, outcome: Outcome) -> None:
    run.status, run.reason, run.why = outcome.status, outcome.reason, explain(outcome)
    run.capsule, run.reply = outcome.capsule, outcome.reply
    ending = ("status", "reason", "why", "capsule", "reply", "finished_at", "waiting", "version", "rounds")
    update(run, *ending, *AMOUNTS, "estimated", "demo")


def _rounds_traced(run: Run) -> int:
    return sum("purpose" not in event.data for event in run.events.filter(type="llm_request"))


def add_up_charges(run: Run) -> None:
    """Sets the run's totals. A running run's row has none yet, so whoever shows one calls this."""
    charges = _charges(run.pk)
    for index, name in enumerate(AMOUNTS):
        setattr(run, name, sum(charge[index] for charge in charges))
    run.estimated = any(charge[-2] for charge in charges)
    run.demo = any(charge[-1] == "demo" for charge in charges)


def _end_trace(run: Run, seq: int) -> None:
    started: dict[str, str | None] = {"kind": run.kind, "generation_type": run.generation_type}
    finished = {"status": run.status, "reason": run.reason or None, "message": english(run.why) if run.why else None}
    events = [*([] if seq else [("run_started", started)]), ("run_finished", finished)]
    at = timezone.now()
    store_events([(run.pk, number, at, type, encode(data)) for number, (type, data) in enumerate(events, seq + 1)])


def cancel_run(actor: Actor, run: Run) -> None:
    actor.require(Role.EDITOR)
    cancel(run)


def cancel(run: Run) -> None:
    """A queued run ends here. A running one is stopped by its engine, which hears of it or sees the flag."""
    with writing():
        if run.status == Run.Status.QUEUED:
            close_run(job_for(run), Outcome("cancelled"))
        if Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(stop_requested=True):
            live.publish(live.ENGINES, "stop", run=run.pk)
