"""Queueing a task's run."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from loops.engine.queue import enqueue
from loops.models import Run, Task
from loops.scheduling.alarms import arm
from loops.statements import Select


@Select
def _open_run(task_id: str) -> QuerySet[Any]:
    return Run.objects.filter(task_id=task_id, status__in=Run.OPEN).values_list("pk")[:1]


def is_busy(task: Task) -> bool:
    return bool(_open_run(task.pk))


def queued_run(task: Task) -> Run | None:
    """Held until the transaction ends. Hold its chat first."""
    return Run.objects.select_for_update(no_key=True).filter(task=task, status=Run.Status.QUEUED).first()


def has_no_slot_ahead(task: Task) -> bool:
    """A self-paced task, or a one-off whose time has come."""
    return task.mode == "self_paced" or bool(task.at and task.at <= timezone.now())


def queue_run(task: Task, slot: datetime | None = None, due_at: datetime | None = None, **input: Any) -> Run:
    """On a task that the caller holds and saves. `input` may have `watch` (state, change) or `webhook` (bodies)."""
    task.why = None
    if has_no_slot_ahead(task):  # this run stands for the pending fire, and its end decides what follows
        arm(task, None)
    due_at = due_at or slot or timezone.now()
    place = {"chat_id": task.chat_id, "lane": f"chat.{task.chat_id}", "author_id": task.owner_id}
    return enqueue(task.team, Run.Kind.TASK, task=task, slot=slot, due_at=due_at, input=input, **place)
