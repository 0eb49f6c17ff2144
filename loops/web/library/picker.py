"""Choosing among a team's characters, lorebooks, profiles or chats. A long list is cut short, and gets a search box."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.errors import NotFound
from loops.models import Character, Chat, Lorebook, Profile
from loops.text import fold
from loops.web.pages import PageRequest, page

MOST_SHOWN = 30
_MODELS: dict[str, Any] = {"characters": Character, "lorebooks": Lorebook, "profiles": Profile, "chats": Chat}


class Picker(forms.Widget):
    """A drop-down, or with `many` a list of tick boxes. `without` are ids that it need not offer."""

    template_name = "library/picker.html"

    def __init__(
        self, actor: Actor, kind: str, blank: Any = "", *, many: bool = False, without: Iterable[Any] = ()
    ) -> None:
        super().__init__()
        self.kind, self.blank, self.without = kind, blank, set(without)
        self.many = self.use_fieldset = many
        self.rows: QuerySet[Any] = actor.all(_MODELS[kind])

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return data.getlist(name) if self.many else data.get(name)

    def _names(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if self.kind == "chats":
            return rows.order_by("-updated_at").values_list("pk", "title")
        return rows.order_by("name").values_list("pk", "name")

    def options(self, name: str, values: Iterable[Any], query: str = "") -> dict[str, Any]:
        """What is chosen stays in the list, whatever is searched for."""
        ids = [int(text) for text in map(str, values) if text.isdecimal() and len(text) < 18]
        chosen, needle = dict(self._names(self.rows.filter(pk__in=ids))), fold(query.strip())
        skipped = self.without | chosen.keys()
        # SQLite ignores case in ASCII only, so names are compared here.
        names = self._names(self.rows.filter(listed=True) if self.kind == "profiles" else self.rows)
        found = list(islice((row for row in names if row[0] not in skipped and needle in fold(row[1])), MOST_SHOWN + 1))
        return {
            "picker": self,
            "name": name,
            "chosen": chosen,
            "options": [*chosen.items(), *found[:MOST_SHOWN]],
            "more": len(found) > MOST_SHOWN,
            "search": urlencode({"kind": self.kind, "name": name, "blank": self.blank, "many": "1" * self.many}),
        }

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, None, attrs) | self.options(name, (value or ()) if self.many else [value])

    def alone(self, name: str, label: Any, **attrs: Any) -> str:
        """Outside a Django form. Empty when there is nothing to choose."""
        if not self.options(name, ())["options"]:
            return ""
        return self.render(name, None, {"aria-label": label, "required": True} | attrs)


@page()
def search(request: PageRequest) -> HttpResponse:
    asked = request.GET
    kind, name = asked.get("kind", "characters"), asked.get("name", "")
    if kind not in _MODELS:
        raise NotFound(_("There is nothing at this address."))
    picker = Picker(request.actor, kind, asked.get("blank", ""), many=bool(asked.get("many")))
    return render(request, "library/options.html", picker.options(name, asked.getlist(name), asked.get("find", "")))
