"""The watch gate: a fire first fetches the page, with no model, and runs only if it has changed."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone, translation
from django.utils.translation import gettext_noop

from loops import live
from loops.chat import floors
from loops.db import in_thread
from loops.errors import Refusal
from loops.models import HttpService, Run, Task, Watched
from loops.notifying.deliveries import tell_task
from loops.outbound.addresses import parse_url
from loops.outbound.client import is_under
from loops.outbound.watch import Sight, look, what_changed
from loops.scheduling.lifetime import holding
from loops.scheduling.records import record
from loops.scheduling.starting import is_busy, queue_run
from loops.teams.redaction import redact, secrets_of
from loops.wording import english, worded

log = logging.getLogger(__name__)
FORGOTTEN_AFTER = timedelta(seconds=45)
_FAULT = gettext_noop("Scheduled task %(id)s cannot watch its page. %(fault)s")
_MENDED = gettext_noop("Scheduled task %(id)s can watch its page again.")
_OVERTAKEN = worded(gettext_noop("Skipped: during the check, the task was edited or another run began."))


def watched(task: Task) -> list[str]:
    return [task.watch_url, task.select]


def begin_check(task: Task, slot: datetime | None) -> None:
    """The mark is stored with the fire, so that a check which its process never finished is made again."""
    task.checking_since = timezone.now()
    live.spawn_on_commit(check, task.pk, slot)


async def check(task_id: str, slot: datetime | None = None, force: bool = False) -> Run | None:
    task = await in_thread(Task.objects.select_related("team").filter(pk=task_id).first)
    if not task:
        return None
    with translation.override(None):  # a fault is compared with the last one, whoever asked for this check
        try:
            url, headers, base_url, secrets = await in_thread(_access, task)
            sight = await look(url, task.select, headers, base_url)
            sight = Sight(redact(sight.state, secrets), redact(sight.fault, secrets), sight.down)
        except Refusal as refusal:
            sight = Sight("", refusal.message)
        except Exception as fault:  # left alone, the task would look healthy and never run
            log.exception("A watched page could not be read", extra={"task": task_id})
            sight = Sight("", f"Reading it failed with {type(fault).__name__}.")
    return await in_thread(_decide, task, sight, slot, force)


def _access(task: Task) -> tuple[str, dict[str, str], str, list[str]]:
    """A URL under one of the team's HTTP services gets that service's secrets."""
    services = sorted(HttpService.objects.filter(team=task.team), key=lambda each: -len(each.url))
    for service in services:
        if "GET" in service.methods and is_under(task.watch_url, service.url):
            url = parse_url(task.watch_url).update_query(service.query) if service.query else task.watch_url
            return str(url), service.headers, service.url, secrets_of(task.team)
    return task.watch_url, {}, "", secrets_of(task.team)


def _change(task: Task, sight: Sight) -> str:
    before = Watched.objects.filter(task=task).values_list("state", flat=True).first()
    return "" if sight.fault or sight.state == before else what_changed(before, sight.state)


def _decide(fetched_for: Task, sight: Sight, slot: datetime | None, force: bool) -> Run | None:
    change = _change(fetched_for, sight)  # outside the lock, since a page can be large
    with holding(fetched_for) as task:
        task.checking_since = None
        edited = watched(task) != watched(fetched_for)
        if task.status != Task.Status.ACTIVE:
            return None
        if edited or is_busy(task):
            record(task, "skipped", _OVERTAKEN)
            return None
        if task.last_run_id != fetched_for.last_run_id:  # a run that ended meanwhile may have been shown the same
            change = _change(task, sight)
        task.checks += 1
        live.publish(live.team(task.team_id), "task", task=task.pk)
        if sight.fault:
            _report(task, sight.fault)
            return queue_run(task, slot, watch={"change": f"It could not be read: {sight.fault}"}) if force else None
        if task.watch_fault and not sight.down:
            _report(task, "")
        if change or force:
            shown = change or what_changed(sight.state, sight.state)
            return queue_run(task, slot, watch={"state": sight.state, "change": shown, "of": watched(task)})
        task.why = task.why if task.watch_fault else None
        task.quiet_checks += 1
        return None


def _report(task: Task, fault: str) -> None:
    """Once for each new fault, and once for its end. The checks go on, since they are free and the page may mend."""
    why = worded(_FAULT, id=task.pk, fault=fault) if fault else worded(_MENDED, id=task.pk)
    task.why = why if fault else None
    if task.watch_fault != fault:
        task.watch_fault = fault
        floors.announce(floors.locked(task.chat_id), why, task=task.pk, failed=bool(fault))
        record(task, "watch_fault" if fault else "mended", why)
        tell_task(task, english(why), team_too=True)


async def check_forgotten() -> None:
    """A chore: checks whose process died during the fetch."""
    marked = Task.objects.filter(checking_since__lt=timezone.now() - FORGOTTEN_AFTER).values_list("pk", flat=True)
    for task_id in await in_thread(lambda: list(marked[:200])):
        live.spawn(check, task_id)
