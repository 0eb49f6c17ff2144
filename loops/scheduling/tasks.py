"""What people do with tasks: make, change, pause, run and delete them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

from cronsim import CronSimError
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.chat import floors
from loops.credits import to_micro
from loops.db import in_thread, writing
from loops.engine.closing import cancel
from loops.errors import Conflict, Refusal
from loops.library.revisions import require_unchanged
from loops.models import Chat, Role, Run, Task, Team, Watched
from loops.scheduling.alarms import arm
from loops.scheduling.briefing import MADE
from loops.scheduling.edits import recording_edits, settings_of
from loops.scheduling.firing import start
from loops.scheduling.lifetime import holding, pause, stop, stop_if_spent
from loops.scheduling.line import usage
from loops.scheduling.plans import Plan, plan
from loops.scheduling.prompts import within_limit
from loops.scheduling.records import record
from loops.scheduling.starting import is_busy, queue_run, queued_run
from loops.scheduling.watching import check, watched
from loops.statements import update
from loops.teams.spending import require_credit
from loops.text import shorten
from loops.validation import FieldRefusal
from loops.wording import worded


@dataclass
class Made:
    task: Task | None
    run: Run | None
    notices: list[str]


class TaskChange(BaseModel):
    """Only the fields that are given change; null clears a cap."""

    model_config = ConfigDict(extra="forbid")

    max_turns: int | None = Field(None, gt=0, le=10**9)
    max_credits: Decimal | None = Field(None, gt=0, le=10**12)
    paused: bool = False
    task_list: str = ""


def create_task(actor: Actor, chat: Chat, text: str, *, prompt: str | None = None, task_list: str = "") -> Made:
    """Shares the chat, since the whole team sees its tasks. With no prompt and no list, there is only the usage."""
    actor.require(Role.EDITOR)
    planned = plan(actor, text, chat, prompt=prompt)
    if not (planned.line.prompt or task_list.strip() or actor.team.task_list.strip()):
        return Made(None, None, [usage()])
    task = Task(team=actor.team, chat=chat, owner=actor.user, task_list=within_limit(task_list, "task_list"))
    _follow(task, planned)
    with writing():
        held = floors.locked(chat.pk)
        Team.locked(actor.team.pk)
        if Task.objects.filter(team=actor.team, status__in=Task.LIVE).count() >= settings.MAX_LIVE_TASKS:
            message = _("A team can have %(limit)s live tasks. Delete one, or raise QLOOP_MAX_LIVE_TASKS.")
            raise Refusal(message % {"limit": settings.MAX_LIVE_TASKS}, "too_many_tasks")
        while not task.pk or Task.objects.filter(pk=task.pk).exists():
            task.pk = secrets.token_hex(4)
        title = chat.title or shorten(" ".join(task.prompt[:200].split()), 60)
        Chat.objects.filter(pk=chat.pk).update(shared=True, closed_at=None, title=title)
        made = worded(MADE, id=task.pk, line=shorten(text.strip(), 500))
        floors.announce(held, made, task=task.pk)
        arm(task, task.timetable.first_fire())
        task.save(force_insert=True)
        record(task, "made", made, user=actor.user)
        run = None
        if task.timetable.runs_at_once:
            run = start(task)
            update(task)
    return Made(task, run, planned.notices)


def nothing_to_run() -> Refusal:
    return FieldRefusal({"prompt": _("Write a prompt. The team has no task list that could stand in for it.")})


def _follow(task: Task, planned: Plan) -> None:
    line, timetable = planned.line, planned.line.timetable
    for name in ("mode", "time_zone", "created_at", "interval_seconds", "cron", "at"):
        setattr(task, name, getattr(timetable, name))
    if task.expires_at != line.expires_at:
        task.expiry_told, task.lifetime_from = False, timetable.created_at
    for name in ("prompt", "max_turns", "durable", "expires_at", "watch_url", "select"):
        setattr(task, name, getattr(line, name))
    task.max_microcredits = None if line.max_credits is None else to_micro(line.max_credits)
    task.notifier = planned.notifier


def edit_task(
    actor: Actor,
    task: Task,
    text: str,
    *,
    prompt: str | None = None,
    keep_lifetime: bool = False,
    seen: str | None = None,
) -> list[str]:
    """Gives a live task a new line, and keeps its counts. Returns the notices.

    `seen` is the fingerprint of the `settings_of` the task that the editor showed.
    """
    actor.require(Role.EDITOR)
    planned = plan(actor, text, task.chat, prompt=prompt, lifetime_of=task if keep_lifetime else None)
    if not (planned.line.prompt or task.task_list.strip() or actor.team.task_list.strip()):
        raise nothing_to_run()
    with holding(task) as task:
        _require_live(task)
        require_unchanged(settings_of(task), seen)
        before = {name: getattr(task, name) for name in ("mode", "time_zone", "interval_seconds", "cron", "at")}
        created_at, page = task.created_at, watched(task)
        with recording_edits(task, actor.user):
            _follow(task, planned)
        if task.mode == before["mode"] == "self_paced" or all(getattr(task, name) == before[name] for name in before):
            task.created_at = created_at  # "every 3 days" goes on counting from the same day
        elif task.status == Task.Status.ACTIVE:
            _arm_anew(task)
        if page != watched(task):
            Watched.objects.filter(task=task).delete()
            task.watch_fault = ""
            if task.status == Task.Status.ACTIVE and task.mode != "self_paced":
                task.why = None
        _stop_if_spent_and_idle(task)
    return planned.notices


def change_task(actor: Actor, task: Task, change: TaskChange) -> Task:
    actor.require(Role.EDITOR)
    given = change.model_fields_set
    with holding(task) as task:
        _require_live(task)
        with recording_edits(task, actor.user):
            if "max_turns" in given:
                task.max_turns = change.max_turns
            if "max_credits" in given:
                task.max_microcredits = None if change.max_credits is None else to_micro(change.max_credits)
            if "task_list" in given:
                task.task_list = within_limit(change.task_list, "task_list")
        if "paused" in given and change.paused:
            pause(task, worded(gettext_noop("%(user)s paused it."), user=actor.user.username), actor.user)
        elif "paused" in given and task.status == Task.Status.PAUSED:
            task.status, task.strikes = Task.Status.ACTIVE, 0
            _arm_anew(task)
            record(task, "changed", worded(gettext_noop("Resumed it.")), user=actor.user)
        _stop_if_spent_and_idle(task)
    return task


def _arm_anew(task: Task) -> None:
    """At its next slot. One that has none runs now, unless a run is about to decide."""
    now, task.why = timezone.now(), None
    try:
        slot = task.timetable.next_after(now)
    except Refusal, ValueError, CronSimError:
        raise Conflict(_("This task's stored schedule cannot be read. Edit it first."), "task_broken") from None
    arm(task, slot or (None if is_busy(task) else now))


def _stop_if_spent_and_idle(task: Task) -> None:
    """A run that is going is never cut short by a cap; its end looks at the caps again."""
    if not Run.objects.filter(task=task, status=Run.Status.RUNNING).exists():
        stop_if_spent(task)


def _require_live(task: Task) -> None:
    if task.status == Task.Status.STOPPED:
        raise Conflict(_("This task has stopped. Start it again from the board's history."), "task_stopped")


def delete_task(actor: Actor, task: Task) -> None:
    """It leaves the board for the history, and its run is cancelled."""
    actor.require(Role.EDITOR)
    with holding(task) as held:
        stop(held, "deleted", actor.user)
    for run in Run.objects.filter(task=task, status__in=Run.OPEN):
        cancel(run)


@contextmanager
def ready_to_fire(task: Task) -> Iterator[tuple[Task, Run | None]]:
    """Holds the task and its queued run for a fire outside the schedule, or refuses with the reason."""
    with writing():
        floors.locked(task.chat_id)  # the chat, its runs, its tasks: the order of every writer
        queued = queued_run(task)
        with holding(task) as held:
            _require_live(held)
            if held.status == Task.Status.PAUSED:
                raise Conflict(_("This task is paused. Resume it first."), "task_paused")
            require_credit(held.team)
            yield held, queued


async def run_now(actor: Actor, task: Task, *, force: bool = False) -> Run | None:
    """Fires under the same caps as the schedule does. None when the watch gate stayed shut; `force` passes it."""

    def begin() -> Run | None:
        actor.require(Role.EDITOR)
        with ready_to_fire(task) as (held, queued):
            early = queued if queued and queued.due_at > timezone.now() else None  # a webhook's, biding its time
            if is_busy(held) and not early:
                raise Conflict(_("This task is running already."), "task_running")
            record(held, "changed", worded(gettext_noop("Ran it now.")), user=actor.user)
            if early:
                held.why, early.due_at = None, timezone.now()
                early.save(update_fields=["due_at"])
                return early
            return None if held.watch_url else queue_run(held)

    return await in_thread(begin) or await check(task.pk, force=force)
