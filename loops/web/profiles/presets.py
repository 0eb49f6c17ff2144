from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.models import Preset, Role
from loops.profiles.presets import delete_preset, save_preset
from loops.teams.settings import TeamChange, change_team
from loops.web.declared import editor
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on
from loops.web.profiles.forms import PresetForm


@page()
def presets(request: PageRequest) -> HttpResponse:
    rows = request.actor.all(Preset).defer("opening", "closing").order_by("name")
    return render(request, "profiles/presets.html", {"page": page_of(request, rows)})


@page("GET", "POST")
def edit(request: PageRequest, preset_id: int | None = None) -> HttpResponse:
    preset = None if preset_id is None else request.actor.find(Preset, preset_id)
    if not preset or request.method == "POST":
        request.actor.require(Role.EDITOR)
    form = PresetForm(preset, posted(request))
    if form.is_valid():
        with shown_on(form):
            save_preset(request.actor, preset, form.changes, form.seen)
            messages.success(request, _("The preset is saved."))
            return go_to(request, "/presets")
    return editor(request, "profiles/preset.html", form, preset=preset)


@page("POST")
def toggle_default(request: PageRequest, preset_id: int) -> HttpResponse:
    preset = request.actor.find(Preset, preset_id)
    change_team(request.actor, TeamChange(default_preset=preset.pk if request.POST.get("on") else None))
    return go_to(request, "/presets")


@page("POST")
def delete(request: PageRequest, preset_id: int) -> HttpResponse:
    delete_preset(request.actor, request.actor.find(Preset, preset_id))
    messages.success(request, _("The preset is deleted."))
    return go_to(request, "/presets")
