"""The list of profiles, and the editor."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.errors import Conflict, Refusal
from loops.library.characters import save_override
from loops.library.exporting import export_profile
from loops.llm.types import Message
from loops.models import Character, Profile, Role
from loops.profiles import versions
from loops.profiles.labels import CHOICES, described
from loops.profiles.removal import delete_profile
from loops.profiles.settings import CapsuleInject, ProfileSettings
from loops.story.placing import with_capsule
from loops.teams.settings import TeamChange, change_team
from loops.validation import checked
from loops.web.declared import editor
from loops.web.library.picker import Picker
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on
from loops.web.profiles.forms import ProfileForm


@page()
def profiles(request: PageRequest) -> HttpResponse:
    listed = request.actor.all(Profile).filter(listed=True).select_related("current").defer("foreign").order_by("name")
    shown = page_of(request, listed)
    rows = [(profile, versions.settings_of(profile)) for profile in shown]
    rows_shown = [
        (profile, settings, sum(sum(verbs.values()) for verbs in settings.tools.values())) for profile, settings in rows
    ]
    return render(request, "profiles/list.html", {"page": shown, "rows": rows_shown})


@page("GET", "POST", role=Role.EDITOR)
def new(request: PageRequest) -> HttpResponse:
    form = ProfileForm(request.actor, versions.default_settings(), posted(request))
    if form.is_valid():
        with shown_on(form):
            profile = versions.create_profile(request.actor, form.cleaned_data["name"], form.settings())
            messages.success(request, _("The profile is ready."))
            return go_to(request, f"/profiles/{profile.pk}")
    return _editor(request, form, None)


@page("GET", "POST")
def edit(request: PageRequest, profile_id: int) -> HttpResponse:
    actor = request.actor
    profile = actor.find(Profile, profile_id, "current")
    assert profile.current
    if request.method == "GET":
        return _editor(request, _form(request, profile, versions.settings_of(profile)), profile)
    actor.require(Role.EDITOR)
    seen = request.POST.get("version", "")
    version = versions.find_version(profile, int(seen) if seen.isdecimal() and len(seen) < 10 else 0)
    form = ProfileForm(actor, ProfileSettings.model_validate(version.settings), request.POST)
    if form.is_valid():
        with shown_on(form):
            return _to_override(request, form) if "to_override" in request.POST else _save(request, form, profile)
    return _editor(request, form, profile)


def _form(request: PageRequest, profile: Profile, settings: ProfileSettings, **typed: Any) -> ProfileForm:
    assert profile.current
    return ProfileForm(request.actor, settings, **{"name": profile.name, "version": profile.current.number} | typed)


def _save(request: PageRequest, form: ProfileForm, profile: Profile) -> HttpResponse:
    mine, typed = form.settings(), {"description": form.cleaned_data["description"]}
    if form.cleaned_data["name"] != request.POST.get("name_before"):
        typed["name"] = form.cleaned_data["name"]
    try:
        profile = versions.save_profile(request.actor, profile, mine, based_on=form.cleaned_data["version"], **typed)
    except Conflict:
        profile = request.actor.find(Profile, profile.pk, "current")
        theirs = versions.settings_of(profile)
        merged = _form(request, profile, versions.rebased(form.base, mine, theirs), **typed)
        their_changes = described(request.actor.team, versions.changes(form.base, theirs))
        response = _editor(request, merged, profile, conflict=True, changes=their_changes)
        response.status_code = Conflict.status
        return response
    assert profile.current
    messages.success(request, _("Saved as version %(number)s.") % {"number": profile.current.number})
    return go_to(request, f"/profiles/{profile.pk}")


def _to_override(request: PageRequest, form: ProfileForm) -> HttpResponse:
    if not request.POST.get("character"):
        raise Refusal(_("Choose the character that is to carry these settings."))
    character = request.actor.find(Character, request.POST["character"])
    save_override(request.actor, character, form.settings(), form.cleaned_data["name"])
    messages.success(request, _("%(name)s now uses these settings in every chat.") % {"name": character.name})
    return go_to(request, f"/characters/{character.pk}")


def _editor(request: PageRequest, form: ProfileForm, profile: Profile | None, **context: Any) -> HttpResponse:
    if profile and profile.listed:
        characters = Picker(request.actor, "characters")
        context["characters"] = characters.alone("character", _("Character"), form="profile", required=False)
    elif profile:
        context["character"] = request.actor.all(Character).filter(override=profile).only("name").first()
    preview = _preview({name: form[f"capsule_inject_{name}"].value() for name in CapsuleInject.model_fields})
    return editor(request, "profiles/editor.html", form, profile=profile, **preview, **context)


@page("POST")
def preview(request: PageRequest) -> HttpResponse:
    typed = {name: request.POST.get(f"capsule_inject_{name}", "") for name in CapsuleInject.model_fields}
    return render(request, "profiles/preview.html", _preview(typed))


def _preview(typed: dict[str, Any]) -> dict[str, Any]:
    try:
        inject = checked(CapsuleInject, typed)
    except Refusal as refusal:
        return {"problem": refusal.message}
    capsule = _("(The capsule: what the agent found out.)")
    example = [
        Message("system", _("(The main prompt, the character and the activated lore.)")),
        Message("user", _("Where are we?")),
        Message("assistant", _("At the old mill, an hour before dusk.")),
        Message("user", _("Who else is here?")),
    ]
    placed = with_capsule(example, capsule, inject)
    return {"preview": [(each.role, CHOICES[each.role], each.text, capsule in each.text) for each in placed]}


@page("POST")
def duplicate(request: PageRequest, profile_id: int) -> HttpResponse:
    copy = versions.duplicate_profile(request.actor, request.actor.find(Profile, profile_id, "current"))
    messages.success(request, _("This is the copy."))
    return go_to(request, f"/profiles/{copy.pk}")


@page("POST")
def make_default(request: PageRequest, profile_id: int) -> HttpResponse:
    profile = request.actor.find(Profile, profile_id)
    change_team(request.actor, TeamChange(default_profile=profile.pk))
    messages.success(request, _("Chats with no profile of their own now use “%(name)s”.") % {"name": profile.name})
    return go_to(request, "/profiles")


@page("POST")
def delete(request: PageRequest, profile_id: int) -> HttpResponse:
    delete_profile(request.actor, request.actor.find(Profile, profile_id))
    messages.success(request, _("The profile is deleted."))
    return go_to(request, "/profiles")


@page()
def export(request: PageRequest, profile_id: int) -> HttpResponseBase:
    return export_profile(request.actor.find(Profile, profile_id, "current"))
