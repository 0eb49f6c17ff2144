"""The team's own settings."""

from decimal import Decimal
from typing import Any, Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.credits import to_micro
from loops.db import writing
from loops.models import Connection, Notifier, Preset, Profile, Role, Team, TeamOwned
from loops.scheduling.timetable import zone
from loops.teams.audit import audit
from loops.validation import FieldRefusal

_DEFAULTS: dict[str, type[TeamOwned]] = {
    "default_connection": Connection,
    "default_profile": Profile,
    "default_preset": Preset,
    "default_notifier": Notifier,
}


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enabled: bool = True
    provider: Literal["duckduckgo", "searxng", "brave"] | None = None
    url: str = Field("", max_length=2000)
    api_key: str = Field("", max_length=500)  # blank keeps the stored one


class TeamChange(BaseModel):
    """Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")

    time_zone: str = Field("UTC", max_length=64)
    daily_credit_limit: Decimal | None = Field(None, ge=0, le=10**9)
    trace_days: int = Field(30, ge=1, le=3650)
    default_connection: int | None = None
    default_profile: int | None = None
    default_preset: int | None = None
    default_notifier: int | None = None
    search: Search | None = None


def change_team(actor: Actor, change: TeamChange) -> Team:
    actor.require(Role.OWNER)
    team, given = actor.team, change.model_fields_set
    values: dict[str, Any] = {}
    if "time_zone" in given:
        values["time_zone"] = zone(change.time_zone).key
    if "daily_credit_limit" in given:
        limit = change.daily_credit_limit
        values |= {"daily_limit": None if limit is None else to_micro(limit), "limit_told_on": None}
    if "trace_days" in given:
        values["trace_days"] = change.trace_days
    for field in given & _DEFAULTS.keys():
        pk = getattr(change, field)
        values[field] = None if pk is None else actor.find(_DEFAULTS[field], pk)
    if "search" in given:
        values |= _search_values(team, change.search or Search())
    if values:
        with writing():
            Team.objects.filter(pk=team.pk).update(**values)
            audit(actor, gettext_noop("Changed the team's settings: %(fields)s."), fields=", ".join(sorted(given)))
    team.refresh_from_db()
    return team


def _search_values(team: Team, search: Search) -> dict[str, Any]:
    if search.provider == "searxng" and not search.url.startswith(("http://", "https://")):
        raise FieldRefusal({"search.url": _("SearXNG needs its address, starting with http:// or https://.")})
    if search.provider != "brave" or search.api_key:
        team.search_key = search.api_key.strip() if search.provider == "brave" else ""
    if search.provider == "brave" and not team.sealed_search_key:
        raise FieldRefusal({"search.api_key": _("Brave needs an API key.")})
    return {
        "web_enabled": search.enabled,
        "search_provider": search.provider or "",
        "search_url": search.url,
        "sealed_search_key": team.sealed_search_key,
    }
