"""A profile to and from its file. A file names its connection and preset, and never holds an id."""

from typing import Any

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import writing
from loops.formats.profile import ProfileFile
from loops.models import Connection, Preset, Profile
from loops.profiles.settings import STORY_PROMPT
from loops.profiles.versions import create_profile, free_name, settings_of
from loops.text import shorten
from loops.tools.catalogue import switches


def import_profile(actor: Actor, file: ProfileFile, warnings: list[str], *, listed: bool = True) -> Profile:
    """Adds to `warnings` what it could not bind."""
    patch: dict[str, Any] = file.fields | {"tools": {}}
    if patch.get("output") == "capsule":
        patch.setdefault("system_prompt", STORY_PROMPT)
    for each in switches():
        if each.default:
            patch["tools"].setdefault(each.namespace, {})[each.verb] = file.fields["tools"][each.namespace][each.verb]
    with writing():
        for field, model, name in (
            ("connection", Connection, file.connection_name),
            ("preset", Preset, file.preset_name),
        ):
            found = list(model.objects.filter(team=actor.team, name=name).values_list("pk", flat=True)[:2])
            if name and len(found) == 1:
                patch[field] = found[0]
            elif name:
                text = _("The team has no %(thing)s named “%(name)s”, or several, so the profile uses the default.")
                warnings.append(text % {"thing": model._meta.verbose_name, "name": shorten(name, 100)})
        name = free_name(actor.team, file.name) if listed else shorten(file.name, 100)
        profile = create_profile(actor, name, patch, description=_("Imported"), listed=listed)
        profile.foreign = file.foreign
        profile.save(update_fields=["foreign"])
    return profile


def file_of(profile: Profile) -> ProfileFile:
    settings = settings_of(profile)
    connection = Connection.objects.filter(team_id=profile.team_id, pk=settings.connection or 0).first()
    preset = Preset.objects.filter(team_id=profile.team_id, pk=settings.preset or 0).first()
    return ProfileFile(
        name=profile.name,
        fields=settings.model_dump(exclude={"connection", "preset", "allowed"}),
        connection_name=connection.name if connection else "",
        preset_name=preset.name if preset else "",
        foreign=profile.foreign,
    )
