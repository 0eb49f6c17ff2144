"""The team's own settings, and its audit log."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from loops.access import Actor
from loops.credits import as_text
from loops.models import AuditEntry, Connection, Notifier, Preset, Profile, Role
from loops.teams.connections import environment_endpoint
from loops.teams.settings import LABELS, TeamChange, change_team, summary
from loops.teams.spending import spent_today
from loops.validation import checked
from loops.web.accounts.forms import SecretField, ZoneInput
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on, status_of
from loops.web.settings.forms import RowChoice
from loops.wording import translated


class TeamForm(forms.Form):
    name = forms.CharField()
    time_zone = forms.CharField(widget=ZoneInput, help_text=_("Schedules and the daily limit follow it."))
    daily_credit_limit = forms.DecimalField(
        required=False, help_text=_("A credit is US$0.01. At the limit, tasks wait for the next day. Empty: no limit.")
    )
    trace_days = forms.IntegerField(help_text=_("Older traces are deleted. What their runs cost stays in Usage."))
    default_connection = RowChoice(help_text=_("For profiles that name no model of their own."))
    default_profile = RowChoice(help_text=_("For new chats."))
    default_preset = RowChoice(help_text=_("For profiles that name no preset of their own."))
    default_notifier = RowChoice(help_text=_("Is told when any task pauses or stops."))
    search = forms.ChoiceField(
        choices=[
            ("pages", _("No search: agents only read pages by their address")),
            ("duckduckgo", _("DuckDuckGo (needs no key)")),
            ("searxng", _("SearXNG (your own server)")),
            ("brave", _("Brave (needs a key)")),
            ("off", _("No web access: agents neither search nor read pages")),
        ],
        help_text=_("The agents' search words are sent to this provider."),
    )
    search_url = forms.CharField(
        label=_("SearXNG address"),
        required=False,
        help_text=_("Add json to its search.formats. A private address must be in QLOOP_ALLOW_PRIVATE."),
    )
    search_api_key = SecretField(label=_("Brave API key"), required=False)

    def __init__(self, data: Any, actor: Actor) -> None:
        team = actor.team
        choices = {
            "default_connection": actor.all(Connection),
            "default_profile": actor.all(Profile).filter(listed=True),
            "default_preset": actor.all(Preset),
            "default_notifier": actor.all(Notifier),
        }
        initial = {
            name: team.serializable_value(name) for name in ("name", "time_zone", "trace_days", "search_url", *choices)
        }
        initial["daily_credit_limit"] = None if team.daily_limit is None else as_text(team.daily_limit)
        initial["search"] = (team.search_provider or "pages") if team.web_enabled else "off"
        super().__init__(data, initial=initial)
        for name, label in LABELS.items():
            self.fields[name].label = _(label)
        unset = {"default_connection": (endpoint := environment_endpoint(team)) and f"{endpoint.model} (QLOOP_MODEL)"}
        for name, rows in choices.items():
            self.fields[name].offer(rows, unset.get(name))  # type: ignore[attr-defined]
        if team.sealed_search_key:
            self.fields["search_api_key"].help_text = _("A key is stored. Leave this empty to keep it.")

    def change(self) -> TeamChange:
        given = dict(self.cleaned_data)
        choice, url, key = (given.pop(name) for name in ("search", "search_url", "search_api_key"))
        provider = None if choice in ("pages", "off") else choice
        search = {"enabled": choice != "off", "provider": provider, "url": url if choice == "searxng" else ""}
        return checked(TeamChange, given | {"search": search | {"api_key": key}})


@page("GET", "POST")
def general(request: PageRequest) -> HttpResponse:
    actor = request.actor
    if request.method == "GET" and not actor.is_owner:
        values = [(_(LABELS[name]), translated(value)) for name, value in summary(actor.team).items()]
        return render(request, "settings/summary.html", {"values": values})
    actor.require(Role.OWNER)
    form = TeamForm(posted(request), actor)
    if form.is_valid():
        with shown_on(form):
            change_team(actor, form.change())
            messages.success(request, _("Saved."))
            return go_to(request, "/settings")
    context = {"form": form, "spent": spent_today(actor.team)}
    return render(request, "settings/general.html", context, status=status_of(form))


@page(role=Role.OWNER)
def audit(request: PageRequest) -> HttpResponse:
    entries = request.actor.all(AuditEntry).select_related("user").order_by("-id")
    return render(request, "settings/audit.html", {"page": page_of(request, entries)})
