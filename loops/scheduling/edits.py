"""Who changed what: a sentence in a task's history for each setting that an edit changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext_noop

from loops.credits import as_text
from loops.models import Task, User
from loops.scheduling.intervals import short_form
from loops.scheduling.records import record
from loops.text import shorten
from loops.wording import worded


@contextmanager
def recording_edits(task: Task, user: User) -> Iterator[None]:
    before = settings_of(task)
    yield
    for template, value in settings_of(task):
        if (template, value) not in before:
            record(task, "changed", worded(template, value=shorten(value, 300)), user=user)


def settings_of(task: Task) -> list[tuple[str, str]]:
    return [(template, str(value)) for template, value in _settings(task)]


def _settings(task: Task) -> Iterator[tuple[str, Any]]:
    """For each setting, the sentence that tells of its present value, and that value."""

    def either(value: Any, given: str, absent: str) -> tuple[str, Any]:
        return given if value else absent, value

    once = task.at and f"{task.at:%Y-%m-%d %H:%M} UTC"
    rhythm = short_form(task.interval_seconds) if task.interval_seconds else task.cron
    yield either(
        task.prompt, gettext_noop("Changed the prompt to: %(value)s"), gettext_noop("Made it follow the task list.")
    )
    yield gettext_noop("Sent a new task list."), task.task_list
    yield either(rhythm or once, gettext_noop("Set the schedule to %(value)s."), gettext_noop("Made it self-paced."))
    yield gettext_noop("Set the time zone to %(value)s."), task.time_zone
    yield either(task.max_turns, gettext_noop("Set the turn cap to %(value)s."), gettext_noop("Removed the turn cap."))
    yield either(
        task.max_microcredits and as_text(task.max_microcredits),
        gettext_noop("Set the credit cap to %(value)s."),
        gettext_noop("Removed the credit cap."),
    )
    yield either(task.durable, gettext_noop("Made it outlive its chat."), gettext_noop("Made it end with its chat."))
    yield either(
        task.expires_at and f"{task.expires_at:%Y-%m-%d %H:%M} UTC",
        gettext_noop("Set the expiry to %(value)s."),
        gettext_noop("Removed the expiry."),
    )
    yield either(
        f"{task.watch_url} {task.select}".strip(),
        gettext_noop("Made it watch %(value)s"),
        gettext_noop("Removed the watch."),
    )
    yield either(
        task.notifier and task.notifier.name,
        gettext_noop("Set the notifier to %(value)s."),
        gettext_noop("Removed the notifier."),
    )
