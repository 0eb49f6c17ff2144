"""The team's own settings."""

from decimal import Decimal
from typing import Any, Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.credits import as_text, to_micro
from loops.db import writing
from loops.errors import Refusal
from loops.models import Connection, Notifier, Preset, Profile, Role, Team, TeamOwned
from loops.outbound.addresses import parse_url
from loops.scheduling.daily_limit import release
from loops.scheduling.timetable import zone
from loops.teams.audit import audit
from loops.teams.connections import is_plain_url
from loops.validation import FieldRefusal, about
from loops.wording import Wording, worded

_DEFAULTS: dict[str, type[TeamOwned]] = {
    "default_connection": Connection,
    "default_profile": Profile,
    "default_preset": Preset,
    "default_notifier": Notifier,
}
LABELS = {
    "name": gettext_noop("Team name"),
    "time_zone": gettext_noop("Time zone"),
    "daily_credit_limit": gettext_noop("Daily limit in credits"),
    "trace_days": gettext_noop("Days to keep traces"),
    "default_connection": gettext_noop("Default model"),
    "default_profile": gettext_noop("Default profile"),
    "default_preset": gettext_noop("Default prompt preset"),
    "default_notifier": gettext_noop("Default notifier"),
    "search": gettext_noop("Web search"),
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

    name: str = Field("", max_length=100)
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
    before, sealed_key = summary(team), team.sealed_search_key
    if "name" in given and change.name.strip() != team.name:
        values["name"] = free_name(change.name)
    if "time_zone" in given:
        with about("time_zone"):
            values["time_zone"] = zone(change.time_zone).key
    if "daily_credit_limit" in given:
        limit = change.daily_credit_limit
        if (micro := None if limit is None else to_micro(limit)) != team.daily_limit:
            values |= {"daily_limit": micro, "limit_told_on": None}
    if "trace_days" in given:
        values["trace_days"] = change.trace_days
    for field in given & _DEFAULTS.keys():
        pk = getattr(change, field)
        values[field] = None if pk is None else actor.find(_DEFAULTS[field], pk)
    if "search" in given:
        values |= _search_values(team, change.search or Search())
    with writing():
        Team.objects.filter(pk=team.pk).update(**values)
        team.refresh_from_db()
        for field, after in summary(team).items():
            if field in given and after != before[field]:
                template = gettext_noop("Changed “%(setting)s” from %(before)s to %(after)s.")
                audit(actor, template, setting=worded(LABELS[field]), before=before[field], after=after)
        if team.sealed_search_key not in ("", sealed_key):
            audit(actor, gettext_noop("Stored a new key for web search."))
    if given & {"daily_credit_limit", "time_zone"}:
        release(team)
    return team


def summary(team: Team) -> dict[str, Wording]:
    """Each setting as a person reads it, under its name in `LABELS`."""
    values = {field: getattr(team, field) for field in ("name", "time_zone", "trace_days", *_DEFAULTS)}
    values["daily_credit_limit"] = None if team.daily_limit is None else as_text(team.daily_limit)
    values["search"] = team.search_provider or None
    none = worded(gettext_noop("none"))
    said = {field: none if values[field] is None else worded("%(text)s", text=str(values[field])) for field in LABELS}
    return said if team.web_enabled else said | {"search": worded(gettext_noop("no web access"))}


def free_name(name: str) -> str:
    with about("name"):
        name = Team._meta.get_field("name").clean(name.strip(), None)
    if Team.objects.filter(name=name).exists():
        raise FieldRefusal({"name": _("Another team has this name.")})
    return name


def _search_values(team: Team, search: Search) -> dict[str, Any]:
    if search.provider == "searxng":
        with about("search.url"):
            parse_url(search.url)
            if not is_plain_url(search.url):
                raise Refusal(_("Take the login or key out of the URL, since every member can see it."))
    if not (search.api_key.isascii() and search.api_key.strip().isprintable()):
        raise FieldRefusal({"search.api_key": _("A key has only plain letters, digits and signs. Copy it again.")})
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
