"""Prompts that are looked up when they are used: the team's saved ones, and the task list."""

from django.utils.translation import gettext as _

from loops.errors import Refusal
from loops.models import SavedPrompt, Team
from loops.scheduling.line import MAX_PROMPT_BYTES, split_command
from loops.validation import FieldRefusal


def saved_names(team: Team) -> set[str]:
    return set(SavedPrompt.objects.filter(team=team).values_list("name", flat=True))


def expand(team: Team, text: str) -> str:
    """A saved prompt's text, and then whatever followed its name. Other text is left as it is."""
    if not (command := split_command(text)):
        return text
    name, rest = command
    if not (saved := SavedPrompt.objects.filter(team=team, name=name).first()):
        raise Refusal(
            _("There is no command /%(name)s. Type /help to see them all.") % {"name": name}, "unknown_command"
        )
    return f"{saved.text}\n\n{rest}".strip()


def within_limit(text: str, field: str) -> str:
    if len(text.encode(errors="replace")) > MAX_PROMPT_BYTES:
        raise FieldRefusal({field: _("This is over the limit of 100 KB.")})
    return text
