"""The forms of a character, a lorebook and an entry."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from loops.chat.sending import GENERATION_TYPES
from loops.formats.limits import MAX_SCAN_DEPTH
from loops.formats.lore_entry import ROLES, CharacterFilter, Logic, LoreEntry, Position
from loops.library.characters import CharacterFields
from loops.library.lorebooks import BookFields
from loops.profiles.labels import CHOICES
from loops.web.declared import GuardedForm, WordsField, form_field, switch


class CharacterForm(GuardedForm):
    def __init__(self, fields: dict[str, Any], data: Any) -> None:
        super().__init__(data, fields)
        rows = dict.fromkeys(("personality", "scenario", "system_prompt", "post_history_instructions", "note"), 3)
        self.declare(CharacterFields.model_fields, rows | {"description": 10, "mes_example": 5, "creator_notes": 3})
        self.fields["greetings"] = forms.Field(widget=forms.MultipleHiddenInput, required=False)


class BookForm(GuardedForm):
    def __init__(self, fields: dict[str, Any], data: Any) -> None:
        super().__init__(data, fields)
        self.declare(BookFields.model_fields, {"description": 2})


# field: (label, help)
_WORDING: dict[str, tuple[Any, Any]] = {
    "title": (_("Title"), _("For you, and for the agent's look-ups. It is not part of the prompt.")),
    "keys": (_("Keys"), _('Any one of them activates the entry. Example: mill, "Smith, John", /harbou?r/i')),
    "content": (_("Content"), _("What the model is told.")),
    "constant": (_("Always active"), _("It needs no key.")),
    "disabled": (_("Switched off"), _("It is never activated, and the agent cannot find it.")),
    "position": (_("Place in the prompt"), ""),
    "order": (_("Order"), _("Higher ones stand later, and are the last to be dropped for room.")),
    "depth": (_("Depth"), _("How many messages come after it.")),
    "role": (_("Role"), ""),
    "outlet": (_("Outlet name"), _("It goes where {{outlet::NAME}} stands.")),
    "secondary_keys": (_("Secondary keys"), ""),
    "logic": (_("Activate only if"), ""),
    "selective": (_("Check the secondary keys"), ""),
    "scan_depth": (_("Messages to scan"), _("Blank follows the book.")),
    "case_sensitive": (_("Case must match"), _("By default, no.")),
    "whole_words": (_("Whole words only"), _("By default, yes.")),
    "probability": (_("Chance (percent)"), _("Rolled once for each reply.")),
    "use_probability": (_("Roll the chance"), ""),
    "sticky": (_("Sticky"), _("Messages for which it stays active.")),
    "cooldown": (_("Cooldown"), _("Messages for which it cannot fire again.")),
    "delay": (_("Delay"), _("Messages that the chat must have before it can fire.")),
    "exclude_recursion": (_("Other entries cannot trigger it"), ""),
    "prevent_recursion": (_("It triggers no other entries"), ""),
    "delay_until_recursion": (_("Only other entries trigger it, from level"), _("0 lets the chat trigger it too.")),
    "group": (_("Groups"), _("Only one entry of a group is used in a reply. Separate groups with commas.")),
    "group_weight": (_("Weight in the draw"), ""),
    "group_override": (_("Wins by its order, with no draw"), ""),
    "group_scoring": (_("Most matching keys win"), _("By default, no.")),
    "ignore_budget": (_("Keep it even past the lore budget"), ""),
}
_CHOICES: dict[str, Any] = {
    "position": {
        Position.BEFORE_CHARACTER: _("Before the character"),
        Position.AFTER_CHARACTER: _("After the character"),
        Position.NOTE_TOP: _("Above the author's note"),
        Position.NOTE_BOTTOM: _("Below the author's note"),
        Position.IN_CHAT: _("In the chat, at a depth"),
        Position.EXAMPLES_TOP: _("Above the example messages"),
        Position.EXAMPLES_BOTTOM: _("Below the example messages"),
        Position.OUTLET: _("At a named outlet"),
    },
    "logic": {
        Logic.AND_ANY: _("one of them occurs too"),
        Logic.AND_ALL: _("all of them occur too"),
        Logic.NOT_ANY: _("none of them occurs"),
        Logic.NOT_ALL: _("not all of them occur"),
    },
    "role": {index: CHOICES[role] for index, role in enumerate(ROLES)},
}
_FOLDS = (
    (_("Secondary keys"), ("secondary_keys", "logic", "selective")),
    (_("Matching"), ("scan_depth", "case_sensitive", "whole_words")),
    (_("Chance and timing"), ("probability", "use_probability", "sticky", "cooldown", "delay")),
    (_("Triggering by other entries"), ("exclude_recursion", "prevent_recursion", "delay_until_recursion")),
    (_("Groups and budget"), ("group", "group_weight", "group_override", "group_scoring", "ignore_budget")),
    (_("Characters and kinds of reply"), ("names", "tags", "isExclude", "triggers")),
)
# Files often state a value that has the same effect as none.
_SPELLED_OUT = {"selective": False, "case_sensitive": False, "whole_words": True, "group_scoring": False}
_HIGHEST = {"probability": 100, "scan_depth": MAX_SCAN_DEPTH}


def _entry_values(entry: LoreEntry) -> dict[str, Any]:
    return entry.model_dump(mode="json") | (entry.character_filter or CharacterFilter()).model_dump(
        include=set(CharacterFilter.model_fields)
    )


class EntryForm(GuardedForm):
    names = WordsField(label=_("Only for these characters"), help_text=_("Blank means all."), required=False)
    tags = WordsField(label=_("Only for characters with these tags"), required=False)
    isExclude = forms.BooleanField(label=_("For everyone but those"), widget=switch(), required=False)

    def __init__(self, entry: LoreEntry, stored: Any, data: Any) -> None:
        super().__init__(data, _entry_values(entry), stored or {})
        self.entry = entry
        for name, (label, help_text) in _WORDING.items():
            choices = [(int(value), text) for value, text in _CHOICES[name].items()] if name in _CHOICES else None
            info = LoreEntry.model_fields[name]
            field = self.fields[name] = form_field(info, rows=12 if name == "content" else 0, choices=choices)
            field.label, field.help_text = label, help_text
            # A file's numbers are clamped. Typed ones are refused.
            if isinstance(field, forms.IntegerField) and name != "order":
                limits: dict[str, Any] = {"min_value": 0, "max_value": _HIGHEST.get(name, 1_000_000)}
                self.fields[name] = type(field)(label=label, help_text=help_text, required=field.required, **limits)
        self.fields["triggers"] = forms.MultipleChoiceField(
            label=_("Only on these kinds of reply"),
            help_text=_("None ticked means all."),
            choices=[(each, each) for each in dict.fromkeys(("normal", *GENERATION_TYPES, *entry.triggers))],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )

    @property
    def folds(self) -> list[tuple[Any, bool, list[forms.BoundField]]]:
        """Each with whether it holds a setting that was changed, so that it starts open."""
        usual = _entry_values(LoreEntry())
        changed = {name for name in usual if self.initial[name] not in (usual[name], _SPELLED_OUT.get(name))}
        return [(title, not changed.isdisjoint(names), self.some(*names)) for title, names in _FOLDS]

    @property
    def changes(self) -> dict[str, Any]:
        patch = super().changes
        if who := {name: patch.pop(name) for name in CharacterFilter.model_fields if name in patch}:
            patch["character_filter"] = (self.entry.character_filter or CharacterFilter()).model_dump() | who
        if patch.get("secondary_keys") and not self.entry.secondary_keys:  # cards leave the check off by default
            patch.setdefault("selective", True)
        return patch
