"""Notifications are stored first and sent afterwards, again and again until they arrive."""

import asyncio
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from loops import live
from loops.db import in_thread, writing
from loops.errors import Refusal
from loops.models import Delivery, Notifier, Run, Task, Team
from loops.outbound.errors import OutboundError
from loops.outbound.notifications import send
from loops.scheduling.alarms import call_at
from loops.teams.redaction import redact, secrets_of
from loops.text import shorten

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 4, 300
GIVE_UP_AFTER = timedelta(hours=24)
SENDING = timedelta(seconds=90)  # a process that dies while it sends holds the delivery this long


def deliver(team_id: int, notifier_id: int, text: str, task: Task | None = None) -> Delivery:
    title = f"qloop {task.pk}: {shorten(' '.join(task.prompt[:200].split()), 60)}" if task else "qloop"
    delivery = Delivery.objects.create(team_id=team_id, notifier_id=notifier_id, task=task, title=title, text=text)
    live.spawn_on_commit(attempt, delivery.pk)
    return delivery


def tell_task(task: Task, text: str, *, team_too: bool = False) -> None:
    """Through the task's notifier, and for pauses, stops and expiries through the team's default as well."""
    default = Team.objects.values_list("default_notifier", flat=True).get(pk=task.team_id) if team_too else None
    for notifier_id in {task.notifier_id, default}:
        if notifier_id:
            deliver(task.team_id, notifier_id, text, task)


def tell_team(team: Team, text: str) -> None:
    """Through the default notifier and those of the live tasks, once each."""
    used = Task.objects.filter(team=team, status__in=Task.LIVE).values_list("notifier", flat=True).distinct()
    for notifier_id in {*used, team.default_notifier_id}:
        if notifier_id:
            deliver(team.pk, notifier_id, text)


def notify_from_run(run: Run, text: str) -> bool:
    """The agent's `notify`. Text that this run or the one before has given is dropped."""
    with writing():
        task = Task.objects.get(pk=run.task_id or "")
        given = run.input.setdefault("notified", [])
        repeated = text in given or bool(task.last_run and text in task.last_run.input.get("notified", ()))
        given.append(text)
        run.save(update_fields=["input"])
        if not repeated:
            tell_task(task, text)
    return not repeated


async def attempt(delivery_id: int) -> None:
    if not (taken := await in_thread(_take, delivery_id)):
        return
    delivery, notifier = taken
    try:
        secrets = await in_thread(secrets_of, delivery.team)
        await send(notifier.url, redact(delivery.title, secrets), redact(delivery.text, secrets))
        error = ""
    except (OutboundError, Refusal) as fault:
        error = fault.message
    except asyncio.CancelledError:  # the server is stopping: the next one need not wait
        await in_thread(_settle, delivery, "The server stopped while it was sending.")
        raise
    await in_thread(_settle, delivery, error)


def _take(delivery_id: int) -> tuple[Delivery, Notifier] | None:
    now = timezone.now()
    with writing():
        due = Delivery.objects.filter(pk=delivery_id, next_attempt_at__lte=now)
        if not due.update(next_attempt_at=now + SENDING, attempts=F("attempts") + 1):
            return None
        delivery = Delivery.objects.select_related("notifier", "team").get(pk=delivery_id)
    return delivery, delivery.notifier


def _settle(delivery: Delivery, error: str) -> None:
    now, again = timezone.now(), None
    status = Delivery.Status.FAILED if error else Delivery.Status.SENT
    with writing():
        if error and now - delivery.created_at < GIVE_UP_AFTER:
            pause = min(FIRST_RETRY_SECONDS * 2 ** min(delivery.attempts - 1, 10), LAST_RETRY_SECONDS)
            status, again = Delivery.Status.PENDING, now + timedelta(seconds=pause)
            call_at(again, attempt, delivery.pk)
        Delivery.objects.filter(pk=delivery.pk).update(status=status, error=error, next_attempt_at=again)


async def send_forgotten() -> None:
    """A chore: deliveries whose process died before it could send them."""
    due = Delivery.objects.filter(next_attempt_at__lte=timezone.now()).values_list("pk", flat=True)[:200]
    await asyncio.gather(*map(attempt, await in_thread(list, due)))
