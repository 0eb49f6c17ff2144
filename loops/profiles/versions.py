"""Making and changing profiles. Every save is a new version."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict, NotFound
from loops.models import Connection, Preset, Profile, ProfileVersion, Role, Team
from loops.profiles.settings import ProfileSettings
from loops.tools import connected
from loops.tools.catalogue import Switch, switches
from loops.validation import FieldRefusal, checked


def settings_of(profile: Profile) -> ProfileSettings:
    assert profile.current
    return ProfileSettings.model_validate(profile.current.settings)


def default_settings() -> ProfileSettings:
    tools: dict[str, dict[str, bool]] = {}
    for switch in switches():
        tools.setdefault(switch.namespace, {})[switch.verb] = switch.default
    return ProfileSettings(tools=tools)


def offered(team: Team) -> dict[str, Switch]:
    """Every tool that the team's profiles can switch on, by namespace.verb."""
    return {f"{each.namespace}.{each.verb}": each for each in (*switches(), *connected.switches(team))}


def patched(team: Team, base: ProfileSettings, patch: Mapping[str, Any]) -> ProfileSettings:
    """The one validator: `base` with the patch merged in, or a refusal that names the field."""
    patch = dict(patch)
    if isinstance(tools := patch.get("tools"), dict) and "finalize" in tools:
        if tools["finalize"] is not True:
            raise FieldRefusal({"tools.finalize": _("finalize cannot be switched off: it is how a run ends.")})
        patch["tools"] = {name: verbs for name, verbs in tools.items() if name != "finalize"}
    settings = checked(ProfileSettings, _merged(base.model_dump(), patch))
    if problems := dict(_unknown_names(team, base, settings)):
        raise FieldRefusal(problems)
    return settings


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _unknown_names(team: Team, base: ProfileSettings, settings: ProfileSettings) -> Iterator[tuple[str, str]]:
    """Only what the patch brought in is checked, so that a deleted server does not block other changes."""
    for field, model in (("connection", Connection), ("preset", Preset)):
        pk = getattr(settings, field)
        if pk not in (None, getattr(base, field)) and not model._default_manager.filter(team=team, pk=pk).exists():
            yield field, _("No such %(thing)s was found.") % {"thing": model._meta.verbose_name}
    new = {
        f"tools.{space}.{verb}": f"{space}.{verb}"
        for space, verbs in settings.tools.items()
        for verb in verbs.keys() - base.tools.get(space, {})
    }
    new |= {f"allowed.{key}": key for key in settings.allowed if key not in base.allowed}
    if new:
        known = offered(team)
        yield from ((field, _("There is no such tool.")) for field, key in new.items() if key not in known)


def changes(before: ProfileSettings, after: ProfileSettings) -> list[tuple[str, Any, Any]]:
    """Each dotted field that differs, with both values."""
    old, new = dict(_flattened(before.model_dump())), dict(_flattened(after.model_dump()))
    pairs = ((field, old.get(field, False), new.get(field, False)) for field in old | new)  # a missing switch is off
    return [pair for pair in pairs if pair[1] != pair[2]]


def _flattened(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def free_name(team: Team, name: str) -> str:
    """The name, with a number after it if it is taken. Inside `writing()`."""
    Team.locked(team.pk)
    stem = name.strip()[:90]
    taken = set(Profile.objects.filter(team=team, listed=True, name__startswith=stem).values_list("name", flat=True))
    return next(each for n in range(1, len(taken) + 2) if (each := stem if n == 1 else f"{stem} {n}") not in taken)


def create_profile(
    actor: Actor, name: str, patch: Mapping[str, Any] | ProfileSettings, *, description: str = "", listed: bool = True
) -> Profile:
    actor.require(Role.EDITOR)
    with writing():
        profile = Profile(team=actor.team, listed=listed)
        settings = patch if isinstance(patch, ProfileSettings) else patched(actor.team, default_settings(), patch)
        _name(profile, name)
        profile.save()
        return _add_version(actor, profile, settings, description)


def save_profile(
    actor: Actor,
    profile: Profile,
    patch: Mapping[str, Any] | ProfileSettings,
    *,
    name: str | None = None,
    based_on: int | None = None,
    description: str = "",
) -> Profile:
    """Saves a patch, or whole settings that `patched` has passed. `based_on` is the version that the editor saw."""
    actor.require(Role.EDITOR)
    with writing():
        if not (held := Profile.objects.select_for_update(no_key=True).filter(pk=profile.pk).first()):
            raise NotFound(_("This profile has been deleted."))
        profile = held
        assert profile.current
        if based_on not in (None, profile.current.number):
            message = _("Someone saved version %(number)s of this profile in the meantime. Nothing was overwritten.")
            raise Conflict(message % {"number": profile.current.number}, "stale")
        settings = patch if isinstance(patch, ProfileSettings) else patched(actor.team, settings_of(profile), patch)
        if name is not None:
            _name(profile, name)
        return _add_version(actor, profile, settings, description)


def find_version(profile: Profile, number: int) -> ProfileVersion:
    if not (version := profile.versions.filter(number=number).first()):
        raise NotFound(_("This profile has no such version."))
    return version


def restore_version(actor: Actor, profile: Profile, number: int, based_on: int | None = None) -> Profile:
    """Saves an earlier version's settings as the newest."""
    settings = ProfileSettings.model_validate(find_version(profile, number).settings)
    description = _("Restored version %(number)s") % {"number": number}
    return save_profile(actor, profile, settings, based_on=based_on, description=description)


def duplicate_profile(actor: Actor, profile: Profile) -> Profile:
    description = _("From “%(profile)s”") % {"profile": profile.name}
    with writing():
        copy = create_profile(actor, free_name(actor.team, profile.name), settings_of(profile), description=description)
        copy.foreign = profile.foreign
        copy.save(update_fields=["foreign"])
    return copy


def rebased(base: ProfileSettings, mine: ProfileSettings, theirs: ProfileSettings) -> ProfileSettings:
    """Both sides' changes since `base`. Where both changed one field, mine wins."""
    merged = theirs.model_dump()
    for field, _before, value in changes(base, mine):
        for key in reversed(field.split(".", 2)):
            value = {key: value}
        merged = _merged(merged, value)
    added, removed = set(mine.allowed) - set(base.allowed), set(base.allowed) - set(mine.allowed)
    return ProfileSettings.model_validate(merged | {"allowed": sorted({*theirs.allowed, *added} - removed)})


def _name(profile: Profile, name: str) -> None:
    profile.name = name.strip()
    if not 0 < len(profile.name) <= 100:
        raise FieldRefusal({"name": _("Use a name of 1 to 100 characters.")})
    Team.locked(profile.team_id)
    others = Profile.objects.filter(team_id=profile.team_id, listed=True, name=profile.name).exclude(pk=profile.pk)
    if profile.listed and others.exists():
        raise FieldRefusal({"name": _("Another profile has this name.")})


def _add_version(actor: Actor, profile: Profile, settings: ProfileSettings, description: str) -> Profile:
    profile.current = ProfileVersion.objects.create(
        profile=profile,
        number=profile.current.number + 1 if profile.current else 1,
        settings=settings.model_dump(),
        description=description,
        author=actor.user,
    )
    profile.save()
    return profile
