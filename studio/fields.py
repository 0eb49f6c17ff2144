"""A profile's fields as models write them. What is certain is accepted; the validator judges the rest."""

from typing import Any

from django.db.models import Q

from loops.agent.tool import ToolError
from loops.models import Connection, Team
from loops.profiles.labels import FIELDS, LINKS
from loops.profiles.versions import offered

TEXTS = [name for name, field in FIELDS.items() if field.annotation is str]


def field_meant(team: Team, written: str) -> str:
    """A tool may be named as the agent calls it, `chat_search`, and with or without `tools.`."""
    field = written.strip()
    if field.partition(".")[0] == "allowed":
        raise ToolError(
            "FIELD_RESERVED", "Only a person can let a tool act without approval.", "Tell the user to use the editor."
        )
    name = field.removeprefix("tools.")
    named = [each for each in offered(team).values() if name in (each.name, f"{each.namespace}.{each.verb}")]
    return f"tools.{named[0].namespace}.{named[0].verb}" if len(named) == 1 else field


def value_meant(team: Team, field: str, value: Any) -> Any:
    """The validator itself reads "5" as a number and "false" as a switch. It would also read true as 1."""
    if isinstance(value, bool):
        return value if field.startswith("tools.") else str(value).lower()
    if not isinstance(value, str) or field in TEXTS:
        return value
    value = value.strip()
    if model := LINKS.get(field):
        same = Q(name__iexact=value) | Q(model__iexact=value) if model is Connection else Q(name__iexact=value)
        found = list(model.objects.filter(same, team=team).values_list("pk", flat=True)[:2])
        if len(found) == 1 and not value.isdecimal():
            return found[0]
        return None if value.lower() in ("", "null", "none", "default") else value
    return value.lower()
