"""The watch gate: a fire first fetches the page, with no model, and runs only if it has changed."""

import asyncio
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext_noop

from loops import live
from loops.chat import floors
from loops.db import in_thread
from loops.errors import Refusal
from loops.models import HttpService, Run, Task, Watched
from loops.notifying.deliveries import tell_task
from loops.outbound.watch import Sight, look, what_changed
from loops.scheduling.lifetime import holding
from loops.scheduling.records import record
from loops.scheduling.starting import is_busy, queue_run
from loops.teams.redaction import redact, secrets_of
from loops.wording import english, worded

FORGOTTEN_AFTER = timedelta(seconds=45)


def begin_check(task: Task, slot: datetime | None) -> None:
    """The mark is stored with the fire, so that a check which its process never finished is made again."""
    task.checking_since = timezone.now()
    live.spawn_on_commit(check, task.pk, slot)


async def check(task_id: str, slot: datetime | None = None, force: bool = False) -> Run | None:
    task = await in_thread(lambda: Task.objects.select_related("team").get(pk=task_id))
    try:
        headers, base_url, secrets = await in_thread(_access, task)
        sight = await look(task.watch_url, task.select, headers, base_url)
        sight = Sight(redact(sight.state, secrets), redact(sight.fault, secrets))
    except Refusal as refusal:
        sight = Sight("", refusal.message)
    return await in_thread(_decide, task, sight, slot, force)


def _access(task: Task) -> tuple[dict[str, str], str, list[str]]:
    """A URL under one of the team's HTTP services gets that service's headers."""
    services = sorted(HttpService.objects.filter(team=task.team), key=lambda each: -len(each.url))
    for service in services:
        base = service.url.rstrip("/")
        if "GET" in service.methods and f"{task.watch_url}/".startswith((f"{base}/", f"{base}?")):
            return service.headers, service.url, secrets_of(task.team)
    return {}, "", secrets_of(task.team)


def _decide(task: Task, sight: Sight, slot: datetime | None, force: bool) -> Run | None:
    before = Watched.objects.filter(task=task).values_list("state", flat=True).first()
    change = "" if sight.fault or sight.state == before else what_changed(before, sight.state)
    with holding(task) as task:
        task.checking_since = None
        if task.status != Task.Status.ACTIVE or is_busy(task):
            return None
        task.checks += 1
        live.publish(live.team(task.team_id), "task", task=task.pk)
        if sight.fault:
            _report(task, sight.fault)
            return queue_run(task, slot, watch={"change": f"It could not be read: {sight.fault}"}) if force else None
        if change or force:
            shown = change or f"It has not changed.\n{what_changed(None, sight.state)}"
            return queue_run(task, slot, watch={"state": sight.state, "change": shown})
        task.why = None
        task.quiet_checks += 1
        return None


def _report(task: Task, fault: str) -> None:
    """Once for each new fault. The checks go on, since they are free and the page may mend."""
    why = worded(gettext_noop("Scheduled task %(id)s cannot watch its page. %(fault)s"), id=task.pk, fault=fault)
    if task.why != why:
        task.why = why
        floors.announce(floors.locked(task.chat_id), why, task=task.pk, failed=True)
        record(task, "watch_fault", why)
        tell_task(task, english(why), team_too=True)


async def check_forgotten() -> None:
    """A chore."""
    marked = Task.objects.filter(checking_since__lt=timezone.now() - FORGOTTEN_AFTER).values_list("pk", flat=True)
    await asyncio.gather(*map(check, await in_thread(list, marked[:200])))
