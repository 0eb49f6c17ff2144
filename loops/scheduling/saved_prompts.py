"""Editing the team's saved prompts and its task list."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.chat.sending import COMMANDS
from loops.db import writing
from loops.errors import Refusal
from loops.models import Role, SavedPrompt, Team
from loops.scheduling.line import split_command
from loops.scheduling.prompts import within_limit
from loops.teams.audit import audit
from loops.validation import FieldRefusal

MAX_SAVED_PROMPTS = 500
LONGEST_NAME = 64


def save_prompt(actor: Actor, name: str, text: str, prompt: SavedPrompt | None = None) -> SavedPrompt:
    """Makes a saved prompt, or changes the one given."""
    actor.require(Role.EDITOR)
    prompt = prompt or SavedPrompt(team=actor.team)
    name, text = _command_name(name), within_limit(text, "text").strip()
    if not text:
        raise FieldRefusal({"text": _("This cannot be empty.")})
    if (inner := split_command(text)) and inner[0] in COMMANDS:
        raise FieldRefusal({"text": _("A saved prompt is text for the agent, so it cannot run a command.")})
    with writing():
        Team.locked(actor.team.pk)
        others = actor.all(SavedPrompt).exclude(pk=prompt.pk)
        if others.filter(name=name).exists():
            raise FieldRefusal({"name": _("There is already a saved prompt /%(name)s.") % {"name": name}})
        if others.count() >= MAX_SAVED_PROMPTS:
            message = _("A team can have %(limit)s saved prompts. Delete one first.")
            raise Refusal(message % {"limit": MAX_SAVED_PROMPTS}, "too_many_prompts")
        prompt.name, prompt.text = name, text
        prompt.save()
        audit(actor, gettext_noop("Saved the prompt /%(name)s."), name=name)
    return prompt


def delete_prompt(actor: Actor, prompt: SavedPrompt) -> None:
    actor.require(Role.EDITOR)
    with writing():
        prompt.delete()
        audit(actor, gettext_noop("Deleted the prompt /%(name)s."), name=prompt.name)


def set_task_list(actor: Actor, text: str) -> None:
    actor.require(Role.EDITOR)
    actor.team.task_list = within_limit(text, "text").strip()
    with writing():
        actor.team.save(update_fields=["task_list"])
        audit(actor, gettext_noop("Changed the team's task list."))


def _command_name(typed: str) -> str:
    """The name as a chat would read it, whether or not its slash was typed."""
    name, rest = split_command(f"/{typed.strip().lstrip('/／')}") or ("", "")
    if not name or rest or len(name) > LONGEST_NAME or split_command(f"/{name}") != (name, ""):
        message = _("Use one word of letters, digits, - and _, with at most %(limit)s characters.")
        raise FieldRefusal({"name": message % {"limit": LONGEST_NAME}})
    if name in COMMANDS:
        raise FieldRefusal({"name": _("/%(name)s is a built-in command. Choose another name.") % {"name": name}})
    return name
