"""Prompt presets: sampling settings, the text around a prompt, and the context budget."""

from collections.abc import Mapping
from typing import Any, Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict
from loops.library.revisions import require_unchanged
from loops.models import Preset, Profile, Role, Team
from loops.validation import FieldRefusal, checked

STEADY = {"temperature": 0.2}  # at the 0.8 of local servers, a small model skips its tools and makes things up


def _optional(title: str, description: str | None = None, **limits: Any) -> Any:
    return Field(None, title=title, description=description, **limits)


class Sampling(BaseModel):
    """Named as providers name them. One that is not set is not sent."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    temperature: float | None = _optional(
        gettext_noop("Temperature"), gettext_noop("Higher is more varied."), ge=0, le=2
    )
    top_p: float | None = _optional(gettext_noop("Top P"), ge=0, le=1)
    max_tokens: int | None = _optional(gettext_noop("Longest answer (tokens)"), ge=1, le=1_000_000)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high"] | None = _optional(
        gettext_noop("Reasoning effort")
    )
    frequency_penalty: float | None = _optional(gettext_noop("Frequency penalty"), ge=-2, le=2)
    presence_penalty: float | None = _optional(gettext_noop("Presence penalty"), ge=-2, le=2)
    top_k: int | None = _optional(gettext_noop("Top K"), ge=0, le=1_000_000)
    min_p: float | None = _optional(gettext_noop("Min P"), ge=0, le=1)
    seed: int | None = _optional(gettext_noop("Seed"), ge=0, le=2**31 - 1)


class PresetFields(Sampling):
    name: str = Field(title=gettext_noop("Name"), min_length=1, max_length=100)
    opening: str = Field(
        "", title=gettext_noop("Opening text"), description=gettext_noop("Goes before the prompt."), max_length=20_000
    )
    closing: str = Field(
        "", title=gettext_noop("Closing text"), description=gettext_noop("Goes after the prompt."), max_length=20_000
    )
    context_tokens: int = Field(
        Preset().context_tokens,
        title=gettext_noop("Context budget (tokens)"),
        description=gettext_noop("The reply's prompt holds as much of the chat as fits in this."),
        ge=500,
        le=10_000_000,
    )
    lore_percent: int = Field(
        Preset().lore_percent,
        title=gettext_noop("Share for lore (percent)"),
        description=gettext_noop("The most of that budget that lorebook entries may take."),
        ge=0,
        le=100,
    )


_COLUMNS = [name for name in PresetFields.model_fields if name not in Sampling.model_fields]


def fields_of(preset: Preset) -> dict[str, Any]:
    sampling = {name: preset.sampling.get(name) for name in Sampling.model_fields}
    return sampling | {name: getattr(preset, name) for name in _COLUMNS}


def save_preset(actor: Actor, preset: Preset | None, patch: Mapping[str, Any], seen: str | None = None) -> Preset:
    """Changes the given fields, or makes a preset if there is none."""
    actor.require(Role.EDITOR)
    with writing():
        Team.locked(actor.team.pk)
        preset = actor.find(Preset, preset.pk) if preset else Preset(team=actor.team)
        require_unchanged(fields_of(preset), seen)
        merged = fields_of(preset) | dict(patch)
        fields = checked(PresetFields, merged | {"name": merged["name"].strip()})
        if actor.all(Preset).filter(name=fields.name).exclude(pk=preset.pk).exists():
            raise FieldRefusal({"name": _("Another preset has this name.")})
        preset.sampling = fields.model_dump(include=set(Sampling.model_fields), exclude_none=True)
        for name in _COLUMNS:
            setattr(preset, name, getattr(fields, name))
        preset.save()
    return preset


def delete_preset(actor: Actor, preset: Preset) -> None:
    actor.require(Role.EDITOR)
    with writing():
        Team.locked(actor.team.pk)
        if Team.objects.filter(default_preset=preset).exists():
            actor.require(Role.OWNER)
        if users := list(actor.all(Profile).filter(current__settings__preset=preset.pk)[:5]):
            message = _("These profiles use this preset: %(names)s. Give them another one first.")
            raise Conflict(message % {"names": ", ".join(map(str, users))}, "busy")
        preset.delete()
