"""Switching a service's tools on in a profile, from the service's own page."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from loops.access import Actor
from loops.models import HttpService, McpServer, Profile, Role
from loops.models.service import Service
from loops.profiles.versions import save_profile, settings_of
from loops.tools.connected import switches
from loops.web.pages import PageRequest, page


def _verbs(actor: Actor, service: Service) -> list[str]:
    return [each.verb for each in switches(actor.team) if each.namespace == service.name]


def profiles_using(actor: Actor, service: Service) -> dict[str, Any]:
    """Each of the team's profiles, with the service's tools that it has on."""
    verbs, profiles = _verbs(actor, service), actor.all(Profile).filter(listed=True).select_related("current")
    chosen = [(each, settings_of(each)) for each in profiles.order_by("name")]
    return {"profiles": [(each, [verb for verb in verbs if its.is_on(service.name, verb)]) for each, its in chosen]}


@page("POST", role=Role.OWNER)
def switch(request: PageRequest, model: type[HttpService | McpServer], pk: int) -> HttpResponse:
    actor = request.actor
    service, profile = actor.find(model, pk), actor.find(Profile, request.POST.get("profile"))
    wanted = dict.fromkeys(_verbs(actor, service), "on" in request.POST)
    save_profile(actor, profile, {"tools": {service.name: wanted}})
    return render(request, "reach/profiles.html", profiles_using(actor, service) | {"switch_url": request.path})
