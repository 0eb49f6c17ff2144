"""Where Luker's orchestrator keeps a Loop profile: in an export, in its settings, or in a card's override."""

from copy import deepcopy
from typing import Any, NamedTuple

from loops.formats.documents import Json, as_object, listed
from loops.formats.profile import ProfileFile, read_loop, to_loop
from loops.i18n import gettext as _

_SECTIONS = ("override", "presetLibraries", "activePresetIds", "overrideEnabled")
_OTHER_MODES = ("spec", "single", "agenda", "director")


class Override(NamedTuple):
    profile: ProfileFile | None
    enabled: bool
    rest: Json  # the other modes and presets
    warnings: list[str]


def is_profile(document: Json) -> bool:
    return (
        str(document.get("format")).startswith("luker_orchestrator_profile")
        or document.get("mode") == "loop"
        or not {"presetLibraries", "loopProfile"}.isdisjoint(document)
        or (isinstance(document.get("override"), dict) and "loop" in document["override"])
        or ("max_rounds" in document and not {"system_prompt", "tools", "wall_clock_budget_ms"}.isdisjoint(document))
    )


def read_profile(document: Json, name: str) -> ProfileFile:
    if isinstance(document.get("name"), str):
        name = document["name"].strip() or name
    rest = {key: value for key, value in document.items() if key not in ("format", "exportedAt", "name")}
    if "profile" in rest and rest.get("mode") == "loop":
        del rest["mode"]
        profile = read_loop(rest.pop("profile"), name, "profile.")
    elif "presetLibraries" in rest or "override" in rest or "loopProfile" in rest:
        found = read_override(rest, name, "")
        rest = found.rest
        profile = found.profile or read_loop(rest.pop("loopProfile", None), name, "loopProfile.")
    elif rest.get("mode") == "loop" or "format" not in document:
        return read_loop(rest, name)
    else:
        profile = read_loop({}, name)
        profile.warnings.append(_("The file holds no Loop settings, so the profile starts from the defaults."))
    if rest:
        profile.foreign["otherSettings"] = rest
        profile.warnings.append(_others_warning(_other_modes(rest) or list(rest)))
    return profile


def read_override(raw: Any, name: str, path: str) -> Override:
    """Takes the Loop profile out of a card's `extensions.orchestrator`. The later layout wins."""
    rest = deepcopy(as_object(raw, path.rstrip(".")))
    original, libraries, active, switches = (as_object(rest.get(key), path + key) for key in _SECTIONS)
    library = as_object(libraries.pop("loop", None), f"{path}presetLibraries.loop")
    loop, place = original.pop("loop", None), f"{path}override.loop."
    enabled = not isinstance(loop, dict) or loop.get("enabled", True)
    if library:
        chosen = str(active.get("loop"))
        chosen = active["loop"] = chosen if chosen in library else next(iter(library))
        loop, place = library.pop(chosen), f"{path}presetLibraries.loop.{chosen}."
        enabled = switches.pop("loop", True)
    if library:
        libraries["loop"] = library
    if original.get("mode") == "loop":
        del original["mode"]
    rest = _with_sections(rest, original, libraries, active, switches)
    profile = None if loop is None else read_loop(loop, name, place)
    enabled = bool(profile and enabled and not original.get("mode"))

    warnings = list(profile.warnings) if profile else []
    if modes := _other_modes(rest):
        warnings.append(_others_warning(modes))
    if profile and not enabled:
        warnings.append(_("The card's Loop override is switched off in the file, and stays off."))
    return Override(profile, enabled, rest, warnings)


def write_override(profile: ProfileFile | None, enabled: bool, rest: Json) -> Json:
    """`extensions.orchestrator`, in both layouts at once."""
    original, libraries, active, switches = (dict(rest.get(key) or {}) for key in _SECTIONS)
    if profile:
        loop = to_loop(profile)
        original["loop"] = {"updatedAt": 0} | loop | {"enabled": enabled}
        original["mode"] = "loop" if enabled else original.get("mode") or "loop"
        libraries["loop"] = libraries.get("loop", {}) | {str(active.setdefault("loop", "qloop")): loop}
        switches["loop"] = enabled
    else:
        active.pop("loop", None)
        if "loop" in libraries:  # Luker would fall back on one of the remaining presets
            switches["loop"] = False
    return _with_sections(rest, original, libraries, active, switches)


def _with_sections(rest: Json, *sections: Json) -> Json:
    others = {key: value for key, value in rest.items() if key not in _SECTIONS}
    return others | {key: section for key, section in zip(_SECTIONS, sections, strict=True) if section}


def _other_modes(rest: Json) -> list[str]:
    original = rest.get("override", {})
    modes = [mode for mode in _OTHER_MODES if mode in original or mode in (original.get("mode"), rest.get("mode"))]
    return modes + [f"presetLibraries.{mode}" for mode, presets in rest.get("presetLibraries", {}).items() if presets]


def _others_warning(names: list[str]) -> str:
    text = _("Settings of Luker's other modes and presets are kept for export but not run: %(names)s.")
    return text % {"names": listed(names)}
