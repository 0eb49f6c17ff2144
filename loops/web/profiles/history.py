"""A profile's versions: what each changed, and restoring one."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.models import Profile
from loops.profiles.labels import described
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import changes, default_settings, find_version, restore_version, settings_of
from loops.web.pages import PageRequest, go_to, page, page_of


@page()
def versions(request: PageRequest, profile_id: int, number: int | None = None) -> HttpResponse:
    profile = request.actor.find(Profile, profile_id, "current")
    assert profile.current
    chosen = profile.current if number is None else find_version(profile, number)
    settings = ProfileSettings.model_validate(chosen.settings)
    previous = profile.versions.filter(number=chosen.number - 1).first()
    blank = default_settings().model_copy(update={"system_prompt": ""})
    before = ProfileSettings.model_validate(previous.settings) if previous else blank
    rows = profile.versions.select_related("author").defer("settings").order_by("-number")
    context = {
        "profile": profile,
        "chosen": chosen,
        "page": page_of(request, rows, 20),
        "made": described(request.actor.team, changes(before, settings)),
        "restoring": described(request.actor.team, changes(settings_of(profile), settings)),
    }
    return render(request, "profiles/versions.html", context)


@page("POST")
def restore(request: PageRequest, profile_id: int, number: int, based_on: int) -> HttpResponse:
    restore_version(request.actor, request.actor.find(Profile, profile_id), number, based_on)
    messages.success(request, _("Version %(number)s is in use again, as a new version.") % {"number": number})
    return go_to(request, f"/profiles/{profile_id}/versions")
