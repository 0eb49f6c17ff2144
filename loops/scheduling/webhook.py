"""A task's secret URL. A call fires the task under its caps, and the body reaches the agent as data."""

import secrets
from datetime import datetime, timedelta
from urllib.parse import unquote_plus

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.errors import Conflict, NotFound
from loops.models import Role, Run, Task
from loops.scheduling.lifetime import holding, spent
from loops.scheduling.records import record
from loops.scheduling.starting import queue_run, queued_run
from loops.scheduling.tasks import ready_to_fire
from loops.sealing import digest
from loops.teams.audit import audit
from loops.teams.redaction import redact, secrets_of
from loops.text import clean
from loops.wording import worded

BURST = timedelta(seconds=2)  # a run waits this long for more calls
MAX_BODY_CHARS, MAX_RUN_CHARS, MAX_BODIES = 12_000, 24_000, 50
MAX_RETRIES = 6  # three quarters of an hour, at the usual back-off
_WAITING = gettext_noop("The provider is down. A webhook call waits for another try.")
_GIVEN_UP = gettext_noop("A webhook call was given up after %(count)s failed runs. Its body is in their traces.")
_TURNED_AWAY = {
    "task_paused": gettext_noop("A webhook call was turned away: the task was paused."),
    "task_stopped": gettext_noop("A webhook call was turned away: the task was on its last turn."),
    "daily_limit": gettext_noop("A webhook call was turned away: the team had reached its daily limit."),
}


def make_webhook(actor: Actor, task: Task) -> str:
    """Returns the path, which is not stored and so is known only now. An earlier one stops working."""
    secret = secrets.token_urlsafe(32)
    _set(actor, task, digest(secret), gettext_noop("Made a new webhook URL for task %(id)s."))
    return f"/hooks/{secret}"


def remove_webhook(actor: Actor, task: Task) -> None:
    _set(actor, task, None, gettext_noop("Removed the webhook URL of task %(id)s."))


def _set(actor: Actor, task: Task, webhook_digest: str | None, template: str) -> None:
    actor.require(Role.EDITOR)
    with holding(task) as held:
        if webhook_digest and held.status == Task.Status.STOPPED:
            raise Conflict(_("This task has stopped, so a webhook could not fire it."), "task_stopped")
        if held.webhook_digest != webhook_digest:
            task.webhook_digest = held.webhook_digest = webhook_digest
            record(held, "changed", worded(template, id=task.pk), user=actor.user)
            audit(actor, template, id=task.pk)


def receive(secret: str, body: bytes) -> Run:
    """The run that will be shown this body: the one that has not started yet, or else a new one."""
    if not (task := Task.objects.select_related("team").filter(webhook_digest=digest(secret)).first()):
        raise NotFound(_("No task has this webhook URL. It may have been replaced."))
    text = redact(_as_text(body), [secret, *secrets_of(task.team)])
    if len(text) > MAX_BODY_CHARS:
        text = f"{text[:MAX_BODY_CHARS]}\n[{len(text) - MAX_BODY_CHARS} more characters not shown]"
    try:
        return _queue(task, text or "(The call had no body.)")
    except Conflict as refusal:  # few senders try again, or tell anyone
        if task.status != Task.Status.STOPPED and refusal.code in _TURNED_AWAY:
            with holding(task) as held:
                record(held, "skipped", worded(_TURNED_AWAY[refusal.code]))
        raise


def _as_text(body: bytes) -> str:
    text = body.decode("utf-8-sig", "replace").strip()
    # Unless told otherwise, GitHub wraps its JSON in a form.
    return clean(unquote_plus(text.removeprefix("payload=")) if text.startswith("payload=") else text)


def _queue(task: Task, text: str) -> Run:
    with ready_to_fire(task) as (held, queued):
        if spent(held):
            raise Conflict(_("This task is on its last turn, so it will not run again."), "task_stopped")
        run = queued or queue_run(held, due_at=timezone.now() + BURST)
        _add(run, text)
    return run


def try_again(task: Task, failed: Run, at: datetime) -> None:
    """Hands a failed run's bodies on to the next, ahead of any that have come since. The caller holds the task."""
    if (retries := failed.input.get("retries", 0) + 1) > MAX_RETRIES:  # a body itself may be what fails
        record(task, "undelivered", worded(_GIVEN_UP, count=retries), run=failed)
        return
    why = task.why
    run = queued_run(task) or queue_run(task, due_at=at)
    task.why = why or worded(_WAITING)
    newer = _bodies(run)
    run.input |= {"retries": retries, "webhook": [], "webhooks_dropped": _dropped(run) + _dropped(failed)}
    _add(run, *_bodies(failed), *newer)


def _dropped(run: Run) -> int:
    return run.input.get("webhooks_dropped", 0)


def _bodies(run: Run) -> list[str]:
    return run.input.get("webhook", [])[bool(_dropped(run)) :]


def _add(run: Run, *texts: str) -> None:
    """The newest bodies that fit, after a count of the others."""
    dropped, bodies = _dropped(run), [*_bodies(run), *texts]
    while len(bodies) > MAX_BODIES or sum(map(len, bodies)) > MAX_RUN_CHARS:
        del bodies[0]
        dropped += 1
    notice = [f"[The bodies of {dropped} earlier calls are not shown.]"] if dropped else []
    run.input |= {"webhook": notice + bodies, "webhooks_dropped": dropped}
    run.save(update_fields=["input"])
