"""A task's history. Nothing ends or skips without a line here."""

from django.db.models import F
from django.utils import timezone

from loops import live
from loops.models import Run, Task, TaskRecord, User
from loops.statements import insert
from loops.wording import Wording

IN_INBOX = ("result", "failure", "paused", "stopped", "expiring", "watch_fault", "approval", "undelivered")


def record(task: Task, kind: str, wording: Wording, *, user: User | None = None, run: Run | None = None) -> None:
    """Besides the inbox's kinds there are made, changed, skipped, missed and mended."""
    last = task.records.order_by("-id").first() if kind == "skipped" else None
    if last and last.wording == wording:
        task.records.filter(pk=last.pk).update(times=F("times") + 1, at=timezone.now())
    else:
        in_inbox = kind in IN_INBOX and (user is None or user.pk != task.owner_id)  # one's own act is no news
        insert(
            TaskRecord(
                team_id=task.team_id, task=task, kind=kind, wording=wording, user=user, run=run, in_inbox=in_inbox
            )
        )
    live.publish(live.team(task.team_id), "task", task=task.pk)
