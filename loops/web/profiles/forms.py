"""The profile editor's form, made from `ProfileSettings`, and the preset's."""

from itertools import groupby
from typing import Any, get_args

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.access import Actor
from loops.agent.tool import Effect
from loops.models import Preset
from loops.profiles import presets
from loops.profiles.labels import CHOICES, FIELDS, LINKS
from loops.profiles.settings import ProfileSettings, bounds
from loops.profiles.versions import offered, patched
from loops.web.declared import DeclaredForm, GuardedForm, form_field

_ROWS = {"system_prompt": 10, "capsule_inject.instruction": 2}
_PLAIN = {path: path.replace(".", "_") for path in FIELDS if path not in ("tools", "allowed")}
_NAMESPACES = {
    "note": gettext_lazy("Notes"),
    "chat": gettext_lazy("Chat"),
    "lorebook": gettext_lazy("Lorebooks"),
    "memory": gettext_lazy("Memory"),
    "search": gettext_lazy("Web"),
}
_IN_SECONDS = {
    "wall_clock_budget_ms": gettext_lazy("Time limit of a run (seconds)"),
    "tool_timeout_ms": gettext_lazy("Time limit of a tool call (seconds)"),
}


class SecondsField(forms.FloatField):
    """Milliseconds, which people read and type as seconds."""

    def __init__(self, label: Any, ge: int, le: int) -> None:
        super().__init__(label=label, min_value=self.prepare_value(ge), max_value=self.prepare_value(le))

    def prepare_value(self, value: Any) -> Any:
        return (value / 1000 if value % 1000 else value // 1000) if isinstance(value, int) else value

    def clean(self, value: Any) -> Any:
        return round(super().clean(value) * 1000)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class ProfileForm(DeclaredForm):
    name = forms.CharField(label=gettext_lazy("Name"))
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)
    description = forms.CharField(required=False, max_length=500)
    tools = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    allowed = forms.Field(widget=forms.MultipleHiddenInput, required=False)

    def __init__(self, actor: Actor, base: ProfileSettings, data: Any = None, **initial: Any) -> None:
        self.team, self.base = actor.team, base
        self.switches = offered(actor.team)
        values = base.model_dump()
        values |= {f"capsule_inject_{name}": value for name, value in values["capsule_inject"].items()}
        values["tools"] = [
            key for key, each in self.switches.items() if base.is_on(each.namespace, each.verb, each.default)
        ]
        super().__init__(data, initial=values | initial)
        for path, name in _PLAIN.items():
            self.fields[name] = form_field(FIELDS[path], rows=_ROWS.get(path, 0), choices=self._choices(actor, path))
            if path in _IN_SECONDS:
                self.fields[name] = SecondsField(_IN_SECONDS[path], **bounds(FIELDS[path]))
            if path in LINKS:
                self.fields[name].help_text = ""  # the first option says it

    def _choices(self, actor: Actor, path: str) -> list[tuple[Any, Any]] | None:
        if path not in LINKS:
            return [(each, CHOICES[each]) for each in get_args(FIELDS[path].annotation)] or None
        names = dict(actor.all(LINKS[path]).order_by("name").values_list("pk", "name"))
        if chosen := getattr(self.base, path):
            names.setdefault(chosen, _("Deleted: choose another"))
        return [("", _("The team's default")), *names.items()]

    def settings(self) -> ProfileSettings:
        """The base with what was changed. Switches of tools that are not on offer now stay as they are."""
        patch: dict[str, Any] = {"capsule_inject": {}, "tools": {}}
        for path, name in _PLAIN.items():
            if name in self.changed_data:
                group, _dot, field = path.rpartition(".")
                (patch[group] if group else patch)[field] = self.cleaned_data[name]
        on, allowed = set(self.cleaned_data["tools"] or ()), set(self.cleaned_data["allowed"] or ())
        for key, each in self.switches.items():
            if (key in on) != (key in self.initial["tools"]):
                patch["tools"].setdefault(each.namespace, {})[each.verb] = key in on
        asked = {key for key, each in self.switches.items() if each.effect is Effect.OUTSIDE}
        if (chosen := set(self.base.allowed) - asked | allowed & on & asked) != set(self.base.allowed):
            patch["allowed"] = sorted(chosen)
        return patched(self.team, self.base, patch)

    @property
    def namespaces(self) -> list[tuple[Any, list[dict[str, Any]]]]:
        on, allowed = set(self["tools"].value() or ()), set(self["allowed"].value() or ())
        rows = [
            {
                "key": key,
                "switch": each,
                "on": key in on,
                "allowed": key in allowed,
                "asks": each.effect is Effect.OUTSIDE,
            }
            for key, each in self.switches.items()
        ]
        groups = groupby(rows, lambda row: row["switch"].namespace)  # type: ignore[attr-defined]
        return [(_NAMESPACES.get(space, space), list(tools)) for space, tools in groups]


class PresetForm(GuardedForm):
    def __init__(self, preset: Preset | None, data: Any) -> None:
        super().__init__(data, presets.fields_of(preset or Preset()))
        self.declare(presets.PresetFields.model_fields, {"opening": 4, "closing": 4})
        self.sampling = self.some(*presets.Sampling.model_fields)
