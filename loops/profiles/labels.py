"""A profile's fields and values in people's words, for editors and diffs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic.fields import FieldInfo

from loops.models import Connection, Preset, Team
from loops.profiles.settings import CapsuleInject, ProfileSettings

FIELDS: dict[str, FieldInfo] = {
    **{name: each for name, each in ProfileSettings.model_fields.items() if name != "capsule_inject"},
    **{f"capsule_inject.{name}": each for name, each in CapsuleInject.model_fields.items()},
}
CHOICES = {
    "reply": _("The reply itself"),
    "capsule": _("A capsule for the reply model"),
    "before_prompt": _("Before the main prompt"),
    "after_prompt": _("After the main prompt"),
    "in_chat": _("In the chat, at a depth"),
    "system": _("System"),
    "user": _("User"),
    "assistant": _("Assistant"),
}
LINKS: dict[str, Any] = {"connection": Connection, "preset": Preset}


class Change(NamedTuple):
    field: str
    label: str
    before: str
    after: str
    is_text: bool  # compared word by word


def described(team: Team, changes: Iterable[tuple[str, Any, Any]]) -> list[Change]:
    """The result of `versions.changes`, as the template profiles/changes.html takes it."""
    return [
        Change(field, _label(field), _value(team, field, before), _value(team, field, after), _is_text(field))
        for field, before, after in changes
    ]


def _is_text(field: str) -> bool:
    return field in FIELDS and FIELDS[field].annotation in (str, list[str])


def _label(field: str) -> str:
    if field not in FIELDS:
        return gettext("Tool %(name)s") % {"name": field.removeprefix("tools.").replace(".", "_")}
    title = gettext(FIELDS[field].title or field)
    return gettext("Capsule: %(field)s") % {"field": title} if "." in field else title


def _value(team: Team, field: str, value: Any) -> str:
    if field in LINKS:
        if value is None:
            return gettext("The team's default")
        return LINKS[field].objects.filter(team=team, pk=value).values_list("name", flat=True).first() or gettext(
            "Deleted"
        )
    if isinstance(value, bool):
        return gettext("On") if value else gettext("Off")
    if isinstance(value, list):
        return ", ".join(value)
    return str(value if _is_text(field) else CHOICES.get(value, value))
