"""Notifications are stored first and sent afterwards, again and again until they arrive."""

import asyncio
from datetime import timedelta
from weakref import WeakValueDictionary

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops import live
from loops.agent.tool import ToolError
from loops.db import in_thread, writing
from loops.errors import Refusal
from loops.models import Delivery, Run, Task, Team
from loops.outbound.errors import OutboundError
from loops.outbound.notifications import send
from loops.scheduling.alarms import call_at
from loops.scheduling.records import record
from loops.teams.redaction import redact, secrets_of
from loops.text import shorten
from loops.wording import worded

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 4, 300
GIVE_UP_AFTER = timedelta(hours=24)
SENDING = timedelta(seconds=90)  # a process that dies while it sends holds the delivery this long
LATE = timedelta(minutes=2)
TOLD_AFTER_ATTEMPTS = 5  # about a minute; then the inbox says what the notifier cannot
_LATE = gettext_noop("A message to %(name)s has not arrived, and is being tried again. %(error)s")
_LOST = gettext_noop("A message to %(name)s did not arrive within 24 hours, and was given up. %(error)s")

_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


def deliver(team: Team, notifier_id: int, text: str, task: Task | None = None) -> None:
    secrets = secrets_of(team)
    title = f"qloop {task.pk}: {shorten(' '.join(redact(task.prompt, secrets).split()), 60)}" if task else "qloop"
    delivery = Delivery.objects.create(
        team=team, notifier_id=notifier_id, task=task, title=title.rstrip(": "), text=redact(text, secrets)
    )
    live.spawn_on_commit(attempt, notifier_id, delivery.pk)


def tell_task(task: Task, text: str, *, team_too: bool = False) -> None:
    """Through the task's notifier, and with `team_too` through the team's default as well."""
    default = Team.objects.values_list("default_notifier", flat=True).get(pk=task.team_id) if team_too else None
    for notifier_id in {task.notifier_id, default}:
        if notifier_id:
            deliver(task.team, notifier_id, text, task)


def tell_team(team: Team, text: str) -> None:
    """Through the default notifier and those of the live tasks, once each."""
    used = Task.objects.filter(team=team, status__in=Task.LIVE).values_list("notifier", flat=True).distinct()
    for notifier_id in {*used, team.default_notifier_id}:
        if notifier_id:
            deliver(team, notifier_id, text)


def notify_from_run(run: Run, text: str) -> bool:
    """The agent's `notify`. Text that this run or the one before has given is dropped."""
    with writing():
        task = Task.objects.get(pk=run.task_id or "")
        if not task.notifier_id:
            raise ToolError("NOTIFY_UNAVAILABLE", "The task no longer has a notifier.", "Say it with finalize.")
        given = run.input.setdefault("notified", [])
        repeated = text in given or bool(task.last_run and text in task.last_run.input.get("notified", ()))
        given.append(text)
        run.save(update_fields=["input"])
        if not repeated:
            tell_task(task, text)
    return not repeated


async def attempt(notifier_id: int, delivery_id: int) -> None:
    """One at a time for each notifier, so that messages arrive in order and a slow receiver holds up no other."""
    async with _turns.setdefault(notifier_id, asyncio.Lock()):
        error = "The server stopped while it was sending."
        taking = asyncio.ensure_future(in_thread(_take, delivery_id))
        try:
            if delivery := await asyncio.shield(taking):
                error = await try_sending(delivery)
        finally:  # also when the server stops, so that the next one need not wait
            if delivery := await taking:
                await in_thread(_settle, delivery, error)


async def try_sending(delivery: Delivery) -> str:
    """Why it did not arrive, or nothing."""
    text = delivery.text
    if timezone.now() - delivery.created_at > LATE:  # newer news may have overtaken it
        text += f"\n(Delayed: this was written at {delivery.created_at:%Y-%m-%d %H:%M} UTC.)"
    try:
        await send(delivery.notifier.url, delivery.title, text)
    except (OutboundError, Refusal) as fault:
        return fault.message
    except Exception as fault:  # its text could quote the URL
        return f"Sending failed with {type(fault).__name__}."
    return ""


def _take(delivery_id: int) -> Delivery | None:
    now = timezone.now()
    with writing():
        due = Delivery.objects.filter(pk=delivery_id, next_attempt_at__lte=now)
        if not due.update(next_attempt_at=now + SENDING, attempts=F("attempts") + 1, error=""):
            return None
        return Delivery.objects.select_related("notifier").get(pk=delivery_id)


def _settle(delivery: Delivery, error: str) -> None:
    now, again = timezone.now(), None
    status = Delivery.Status.FAILED if error else Delivery.Status.SENT
    with writing():
        if error and now - delivery.created_at < GIVE_UP_AFTER:
            pause = min(FIRST_RETRY_SECONDS * 2 ** min(delivery.attempts - 1, 10), LAST_RETRY_SECONDS)
            status, again = Delivery.Status.PENDING, now + timedelta(seconds=pause)
            call_at(again, attempt, delivery.notifier_id, delivery.pk)
        Delivery.objects.filter(pk=delivery.pk).update(status=status, error=error, next_attempt_at=again)
        if error and delivery.task and (delivery.attempts == TOLD_AFTER_ATTEMPTS or not again):
            told = worded(_LATE if again else _LOST, name=delivery.notifier.name, error=error)
            record(delivery.task, "undelivered", told)


async def send_forgotten() -> None:
    """A chore: deliveries whose process died before it could send them."""
    due = Delivery.objects.filter(next_attempt_at__lte=timezone.now()).order_by("pk").values_list("notifier", "pk")
    busy = list(_turns)  # their deliveries are standing in line here already
    for notifier_id, delivery_id in await in_thread(lambda: list(due.exclude(notifier__in=busy)[:1000])):
        live.spawn(attempt, notifier_id, delivery_id)
