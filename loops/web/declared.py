"""Forms made from pydantic fields. A form only converts what was typed; the service holds it to the limits."""

import re
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from django import forms
from django.forms import BoundField
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from pydantic.fields import FieldInfo

from loops.formats.lore_entry import split_list
from loops.formats.patterns import is_pattern
from loops.library.revisions import fingerprint
from loops.profiles.settings import bounds
from loops.web.pages import PageRequest

_QUOTED = re.compile(r'(?:^|(?<=,))\s*+"([^"]++)"\s*+(?=,|$)')
_COMMA = re.compile("[,，、]")
_ATTRIBUTES = {"ge": "min", "le": "max", "max_length": "maxlength"}


class WordsField(forms.CharField):
    """A list, typed with commas between its items. An item with a comma in it stands in double quotes."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return ", ".join(f'"{word}"' if _COMMA.search(word) and not is_pattern(word) else word for word in value)

    def to_python(self, value: Any) -> Any:
        words: list[str] = []
        for index, part in enumerate(_QUOTED.split(value or "")):
            for word in [part] if index % 2 else split_list(part):
                words += [word] if index % 2 or is_pattern(word) else map(str.strip, _COMMA.split(word))
        return [word for word in words if word]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.prepare_value(initial or []) != (data or "")


def switch() -> forms.CheckboxInput:
    return forms.CheckboxInput({"class": "switch", "role": "switch"})


def form_field(info: FieldInfo, *, rows: int = 0, choices: Iterable[tuple[Any, Any]] | None = None) -> forms.Field:
    """`rows` makes a text area. `choices` gives the values of a select their labels."""
    kinds = get_args(info.annotation) if get_origin(info.annotation) in (Union, UnionType) else (info.annotation,)
    optional, kind = NoneType in kinds, next(each for each in reversed(kinds) if each is not NoneType)
    kind = get_args(kind)[0] if hasattr(kind, "__metadata__") else kind
    attrs = {_ATTRIBUTES[name]: limit for name, limit in bounds(info).items() if name in _ATTRIBUTES}
    common: dict[str, Any] = {
        "label": info.title and _(info.title),
        "help_text": _(info.description) if info.description else "",
        "required": not optional,
    }
    if kind is bool and optional:
        states = [("", _("Default")), (True, _("Yes")), (False, _("No"))]
        return forms.NullBooleanField(widget=forms.Select(choices=states), **common)
    if choices is not None or get_origin(kind) is Literal:
        options = list(choices or [("", _("Default"))] * optional + [(each, each) for each in get_args(kind)])
        values = {str(value): value for value, _label in options}
        return forms.TypedChoiceField(
            choices=options, coerce=lambda text: values.get(str(text)), empty_value=None, **common
        )
    if kind in (int, float):
        return (forms.IntegerField if kind is int else forms.FloatField)(widget=forms.NumberInput(attrs), **common)
    common["required"] = info.is_required()
    if kind is bool:
        return forms.BooleanField(widget=switch(), **common)
    if kind is str:
        widget = forms.Textarea(attrs | {"rows": rows}) if rows else forms.TextInput(attrs)
        return forms.CharField(widget=widget, strip=not rows, **common)
    return WordsField(**common)


class DeclaredForm(forms.Form):
    def declare(self, fields: Mapping[str, FieldInfo], rows: Mapping[str, int]) -> None:
        self.fields |= {name: form_field(info, rows=rows.get(name, 0)) for name, info in fields.items()}

    def some(self, *names: str) -> list[BoundField]:
        return [self[name] for name in names]

    @property
    def changes(self) -> dict[str, Any]:
        """A field that was left alone keeps its stored value, even one that a browser cannot send back exactly."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


class Guarded(forms.Form):
    """Carries a fingerprint of what it showed. Once it has come back with a conflict, it carries the newer one."""

    def guard(self, stored: Any) -> None:
        self.seen, self.fingerprint = self.data.get("seen"), fingerprint(stored)

    @property
    def next_seen(self) -> str:
        return self.seen if self.seen and not self.non_field_errors() else self.fingerprint


class GuardedForm(Guarded, DeclaredForm):
    def __init__(self, data: Any, initial: dict[str, Any], stored: Any = None) -> None:
        super().__init__(data, initial=initial)
        self.guard(initial if stored is None else stored)


def editor(request: PageRequest, template: str, form: forms.Form, **context: Any) -> HttpResponse:
    """The page of a form that is new, or that came back with errors."""
    return render(request, template, {"form": form, **context}, status=422 if form.is_bound else 200)
