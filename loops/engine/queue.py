"""Putting a run in the queue."""

from typing import Any

from loops import live
from loops.models import Run, Team
from loops.statements import insert


def enqueue(team: Team, kind: str, **fields: Any) -> Run:
    """Call it inside the transaction that makes the run necessary, so that neither is stored without the other."""
    run = insert(Run(team=team, kind=kind, **fields))
    live.publish(live.ENGINES, "wake")
    tell_watchers(run)
    return run


def tell_watchers(run: Run) -> None:
    if run.chat_id:
        live.publish(live.chat(run.chat_id), "run", run=run.pk)
    if run.task_id:
        live.publish(live.team(run.team_id), "task", task=run.task_id)
