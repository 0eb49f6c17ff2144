"""Tasks that come from filled-in blanks, not from a typed line: the board's form, and starting a task again."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat.chats import ChatFields, create_chat
from loops.credits import as_text
from loops.db import writing
from loops.errors import Conflict
from loops.models import Role, Task
from loops.scheduling.intervals import short_form
from loops.scheduling.line import compose
from loops.scheduling.tasks import Made, create_task, nothing_to_run


def caps_of(task: Task) -> dict[str, str]:
    return {
        "max_turns": str(task.max_turns or ""),
        "max_credits": as_text(task.max_microcredits) if task.max_microcredits else "",
    }


def blanks_of(task: Task) -> dict[str, str]:
    """The arguments with which `compose` writes this task's line."""
    days = task.expires_at and max(round((task.expires_at - task.lifetime_from) / timedelta(days=1)), 1)
    return {
        "prompt": task.prompt,
        "interval": short_form(task.interval_seconds) if task.interval_seconds else "",
        "cron": task.cron,
        "at": task.at.astimezone(ZoneInfo(task.time_zone)).strftime("%Y-%m-%dT%H:%M:%S") if task.at else "",
        "time_zone": task.time_zone,
        **caps_of(task),
        "durable": "" if not task.durable else f"{days}d" if days else "forever",
        "watch_url": task.watch_url,
        "select": task.select,
        "notify": task.notifier.name if task.notifier else "",
    }


def create_in_new_chat(actor: Actor, blanks: dict[str, str], profile_id: int | None) -> Made:
    """A refusal leaves no chat behind."""
    with writing():
        chat = create_chat(actor, ChatFields(profile=profile_id, shared=True))
        made = create_task(actor, chat, compose(**blanks), prompt=blanks["prompt"])
        if not made.task:
            raise nothing_to_run()
    return made


def can_start_as_it_was(task: Task) -> bool:
    """A one-off needs a new time, and a chat that was made private again must not be shared unasked."""
    return task.mode != "once" and task.chat.shared and bool(task.prompt or task.task_list or task.team.task_list)


def start_again(actor: Actor, task: Task) -> Made:
    """A new task in the same chat, with the same line and counts of zero."""
    actor.require(Role.EDITOR)
    if task.status != Task.Status.STOPPED:
        raise Conflict(_("This task has not stopped."), "task_live")
    return create_task(actor, task.chat, compose(**blanks_of(task)), prompt=task.prompt, task_list=task.task_list)
