"""Loop profiles. qloop writes Luker's own export format, with what Luker lacks under a `qloop` key.

`ProfileFile.fields` is a plain dict of qloop's profile fields, within their ranges: `system_prompt` (absent if
the file has none), `max_rounds`, `wall_clock_budget_ms`, `tool_timeout_ms`, `output`, `tools` (exactly the ten
built-in switches) and `capsule_inject`. Keep `foreign` and hand it back to `write_profile`.
The whole value round-trips through `model_dump(mode="json")` and `model_validate`.
"""

import math
from copy import deepcopy
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from loops.formats.documents import Json, as_object, bad_field, dump, kept_warning, listed
from loops.formats.lore_entry import ROLES
from loops.i18n import gettext as _
from loops.profiles.settings import CapsuleInject, ProfileSettings, bounds

BUILT_IN_TOOLS = {
    "note": ("add",),
    "chat": ("read_range", "search"),
    "lorebook": ("search", "get"),
    "memory": ("search", "list_recent", "get"),
    "search": ("search", "visit"),
}
_DECLARED = ProfileSettings.model_fields | CapsuleInject.model_fields
_LUKER_POSITIONS = {"before_prompt": "before", "after_prompt": "after", "in_chat": "atDepth"}
_POSITIONS = {spelling: ours for ours, theirs in _LUKER_POSITIONS.items() for spelling in (ours, theirs)}
_POSITIONS |= {"0": "before_prompt", "1": "after_prompt", "4": "in_chat"}
_BOOKKEEPING = ("notes", "updatedAt")


class ProfileFile(BaseModel):
    kind: ClassVar[str] = "profile"
    count: ClassVar[int] = 1

    name: str = ""
    fields: Json = {}
    connection_name: str = ""  # blank means the team's default, as does a blank preset
    preset_name: str = ""
    foreign: Json = {}
    warnings: list[str] = Field(default=[], exclude=True)


def read_loop(raw: Any, name: str, path: str = "") -> ProfileFile:
    """The settings of Luker's Loop mode. `path` is their place in the file, ending in a dot."""
    rest = deepcopy(as_object(raw, path.rstrip(".")))
    warnings: list[str] = []
    ours = as_object(rest.pop("qloop", None), f"{path}qloop")
    rest |= {key: ours[key] for key in ("output", "tool_timeout_ms") if key in ours}
    fields: Json = {}
    if rest.get("system_prompt") is not None:
        fields["system_prompt"] = _text(rest, "system_prompt", path)
    for key in ("max_rounds", "wall_clock_budget_ms", "tool_timeout_ms"):
        fields[key] = _number(rest, key, path, warnings)
    fields["output"] = rest.pop("output", None) or "capsule"
    if fields["output"] not in ("reply", "capsule"):
        raise bad_field(f"{path}output", fields["output"])

    tools = as_object(rest.pop("tools", None), f"{path}tools")
    fields["tools"] = _switches(tools, f"{path}tools.")
    inject = as_object(rest.pop("capsule_inject", None), f"{path}capsule_inject")
    fields["capsule_inject"] = _injection(inject, f"{path}capsule_inject.", warnings)
    if others := _switched_on(tools) + _switched_on(as_object(ours.get("tools"), f"{path}qloop.tools")):
        warnings.append(
            _("An import switches on built-in tools only, so these stay off: %(names)s.") % {"names": listed(others)}
        )

    name = _text(rest, "name", path).strip() or name
    connection, preset = (_text(rest, key, path).strip() for key in ("apiPresetName", "promptPresetName"))
    for key in ("mode", "system_prompt", "enabled"):
        rest.pop(key, None)
    idle = [key for key, value in rest.items() if value and key not in _BOOKKEEPING]
    warnings += kept_warning(idle + [f"capsule_inject.{key}" for key in inject])
    rest |= {key: value for key, value in (("tools", tools), ("capsule_inject", inject)) if value}
    return ProfileFile(
        name=name, fields=fields, connection_name=connection, preset_name=preset, foreign=rest, warnings=warnings
    )


def _text(source: Json, key: str, path: str) -> str:
    value = source.pop(key, None)
    if not isinstance(value, str | None):
        raise bad_field(path + key, value)
    return value or ""


def _number(source: Json, key: str, path: str, warnings: list[str]) -> int:
    default, limits = _DECLARED[key].default, bounds(_DECLARED[key])
    value = source.pop(key, None)
    if value in (None, ""):
        return default
    try:
        number = math.floor(float(str(value)))
    except ValueError, OverflowError:
        raise bad_field(path + key, value) from None
    clamped = min(max(number, limits["ge"]), limits["le"])
    if clamped != number:
        warnings.append(_changed(key, value, clamped))
    return clamped


def _changed(key: str, value: Any, used: Any) -> str:
    shown = {"field": key, "value": listed([value]), "used": used}
    return _("%(field)s cannot be %(value)s here, so it is now %(used)s.") % shown


def _switches(tools: Json, path: str) -> Json:
    """Takes the built-in switches out of `tools`, in the original layout and the later one."""
    custom = as_object(tools.pop("custom", None), f"{path}custom")
    tools.pop("finalize", None)
    switches: Json = {}
    for space, verbs in BUILT_IN_TOOLS.items():
        raw = tools.pop(space, None)
        group = dict.fromkeys(verbs, raw) if isinstance(raw, bool) else as_object(raw, path + space)
        switches[space] = {}
        for verb in verbs:
            flags = [group.pop(verb, None), custom.pop(f"{space}_{verb}", None)]
            if space == "note":
                flags.append(group.pop("open", None))
            switches[space][verb] = all(flag is not False for flag in flags)
        if space == "note" and group.get("close") is switches["note"]["add"]:
            del group["close"]
        if group:
            tools[space] = group
    if custom:
        tools["custom"] = custom
    return switches


def _switched_on(tools: Json) -> list[str]:
    names = [space for space, group in tools.items() if group is True]
    groups = {space: group for space, group in tools.items() if isinstance(group, dict)}
    return names + [f"{space}.{verb}" for space, group in groups.items() for verb, on in group.items() if on is True]


def _injection(inject: Json, path: str, warnings: list[str]) -> Json:
    def choice(key: str, spellings: dict[str, str], default: str) -> str:
        value = inject.pop(key, None)
        if value not in (None, "") and str(value) not in spellings:
            warnings.append(_changed(f"capsule_inject.{key}", value, default))
        return spellings.get(str(value), default)

    roles = {spelling: role for index, role in enumerate(ROLES) for spelling in (role, role.upper(), str(index))}
    instructions = _text(inject, "customInstruction", path), _text(inject, "instruction", path)
    return {
        "position": choice("position", _POSITIONS, "in_chat"),
        "depth": _number(inject, "depth", path, warnings),
        "role": choice("role", roles, "system"),
        "instruction": instructions[0] or instructions[1],
    }


def to_loop(profile: ProfileFile) -> Json:
    """The profile as every release of Luker's Loop mode reads it."""
    fields, loop = profile.fields, deepcopy(profile.foreign)
    switches, tools = fields.get("tools", {}), loop.setdefault("tools", {})
    for space, verbs in BUILT_IN_TOOLS.items():
        for verb in verbs:
            on = switches.get(space, {}).get(verb, True)
            tools.setdefault(space, {})[verb] = on
            if space in ("memory", "search"):
                tools.setdefault("custom", {})[f"{space}_{verb}"] = on
    tools["note"] = {"open": tools["note"]["add"], "close": tools["note"]["add"]} | tools["note"]
    tools["finalize"] = True
    inject = fields.get("capsule_inject", {})
    loop["capsule_inject"] = loop.get("capsule_inject", {}) | {
        "position": _LUKER_POSITIONS[inject.get("position", "in_chat")],
        "depth": inject.get("depth", 0),
        "role": inject.get("role", "system"),
        "customInstruction": inject.get("instruction", ""),
    }
    others = {
        space: chosen
        for space, group in switches.items()
        if isinstance(group, dict)
        and (chosen := {verb: on for verb, on in group.items() if on and verb not in BUILT_IN_TOOLS.get(space, ())})
    }
    return {
        **loop,
        "mode": "loop",
        "name": profile.name,
        "apiPresetName": profile.connection_name,
        "promptPresetName": profile.preset_name,
        **{key: fields[key] for key in ("system_prompt", "max_rounds", "wall_clock_budget_ms") if key in fields},
        "qloop": {key: fields[key] for key in ("output", "tool_timeout_ms") if key in fields} | {"tools": others},
    }


def write_profile(profile: ProfileFile) -> bytes:
    """Only the fields named at the top of this module are written, so an id or a secret beside them is not."""
    envelope = {"format": "luker_orchestrator_profile_v4", "mode": "loop", "name": profile.name}
    return dump(envelope | {"profile": to_loop(profile)})
