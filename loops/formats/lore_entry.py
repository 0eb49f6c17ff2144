"""One lorebook entry, and its two spellings: World Info's and a character card's.

Store a `LoreEntry` as `entry.model_dump(mode="json", exclude_defaults=True)` and get it back with
`LoreEntry.model_validate(stored)`. An entry is identified by its book and its `uid`.
"""

import re
from enum import IntEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from loops.formats.documents import Json, as_object, bad_field, build
from loops.formats.limits import MAX_SCAN_DEPTH
from loops.formats.patterns import is_pattern


class Position(IntEnum):
    BEFORE_CHARACTER = 0
    AFTER_CHARACTER = 1
    NOTE_TOP = 2
    NOTE_BOTTOM = 3
    IN_CHAT = 4
    EXAMPLES_TOP = 5
    EXAMPLES_BOTTOM = 6
    OUTLET = 7


class Logic(IntEnum):
    """What the secondary keys must do."""

    AND_ANY = 0
    NOT_ALL = 1
    NOT_ANY = 2
    AND_ALL = 3


ROLES = ("system", "user", "assistant")
_LIST_ITEM = re.compile(r"\s*+(/(?:[^/\\]|\\.){1,2000}+/[gimsuy]*(?=\s*(?:,|$))|[^,]+)")
_DECORATORS = re.compile(r"(?:@@[^\n]*+\n?)*+")


def split_list(value: Any) -> Any:
    """A list from comma-separated text, as people type keys. A comma inside a /pattern/ separates nothing."""
    if isinstance(value, str):
        return [item.strip() for item in _LIST_ITEM.findall(value)]
    return [item for item in value if item is not None] if isinstance(value, list) else value


def _within(top: int) -> AfterValidator:
    return AfterValidator(lambda number: min(max(number, 0), top))


Words = Annotated[list[str], BeforeValidator(split_list)]
# Whole where it can be, so that 100, 100.0 and "100" are the same.
Number = Annotated[Annotated[int, Field(gt=-(2**53), lt=2**53)] | float, Field(union_mode="left_to_right")]
Count = Annotated[int, _within(1_000_000)]
Depth = Annotated[int, _within(MAX_SCAN_DEPTH)]


class CharacterFilter(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    isExclude: bool = False
    names: Words = []
    tags: Words = []


class LoreEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    uid: int = 0
    title: str = ""
    content: str = ""
    keys: Words = Field(default_factory=list)
    secondary_keys: Words = Field(default_factory=list)
    selective: bool = True
    logic: Logic = Logic.AND_ANY
    constant: bool = False
    disabled: bool = False
    order: Number = 100
    position: Position = Position.BEFORE_CHARACTER
    depth: Count = 4
    role: int = Field(default=0, ge=0, le=2)  # an index into ROLES
    outlet: str = ""
    probability: Annotated[Number, _within(100)] = 100
    use_probability: bool = True
    # None inherits the book's or the general setting.
    scan_depth: Depth | None = None
    case_sensitive: bool | None = None
    whole_words: bool | None = None
    group_scoring: bool | None = None
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    delay_until_recursion: Count = 0  # a level; 0 is off
    ignore_budget: bool = False
    group: str = ""
    group_override: bool = False
    group_weight: Annotated[Number, _within(1_000_000)] = 100
    sticky: Count = 0
    cooldown: Count = 0
    delay: Count = 0
    triggers: Words = Field(default_factory=list)
    character_filter: CharacterFilter | None = None
    # What qloop does not know: the entry's `extensions`, and its other keys.
    extensions: Json = Field(default_factory=dict)
    foreign: Json = Field(default_factory=dict)

    @property
    def decorators(self) -> list[str]:
        """The `@@name` lines that open the content."""
        return [line.split()[0] for line in self.content[: len(self.content) - len(self.body)].split("\n") if line]

    @property
    def body(self) -> str:
        """The content as a model should see it: without its decorators."""
        return _DECORATORS.sub("", self.content, count=1)

    @property
    def label(self) -> str:
        return self.title or next(iter(self.keys), "") or f"#{self.uid}"


# field: (World Info's name, the card's name, other apps' names)
_ON_ENTRY = {
    "title": ("comment", "comment"),
    "content": ("content", "content"),
    "keys": ("key", "keys"),
    "secondary_keys": ("keysecondary", "secondary_keys", "secondaryKeys"),
    "selective": ("selective", "selective"),
    "constant": ("constant", "constant"),
    "order": ("order", "insertion_order", "insertionOrder"),
}
# A card keeps these under the entry's `extensions`.
_IN_EXTENSIONS = {
    "position": ("position", "position"),
    "logic": ("selectiveLogic", "selectiveLogic", "selective_logic"),
    "depth": ("depth", "depth"),
    "role": ("role", "role"),
    "outlet": ("outletName", "outlet_name"),
    "probability": ("probability", "probability"),
    "use_probability": ("useProbability", "useProbability", "use_probability"),
    "scan_depth": ("scanDepth", "scan_depth"),
    "case_sensitive": ("caseSensitive", "case_sensitive"),
    "whole_words": ("matchWholeWords", "match_whole_words"),
    "group_scoring": ("useGroupScoring", "use_group_scoring"),
    "exclude_recursion": ("excludeRecursion", "exclude_recursion"),
    "prevent_recursion": ("preventRecursion", "prevent_recursion"),
    "delay_until_recursion": ("delayUntilRecursion", "delay_until_recursion"),
    "ignore_budget": ("ignoreBudget", "ignore_budget"),
    "group": ("group", "group"),
    "group_override": ("groupOverride", "group_override"),
    "group_weight": ("groupWeight", "group_weight"),
    "sticky": ("sticky", "sticky"),
    "cooldown": ("cooldown", "cooldown"),
    "delay": ("delay", "delay"),
    "triggers": ("triggers", "triggers"),
    "character_filter": ("characterFilter", "character_filter"),
}
# SillyTavern acts on these and qloop does not. They live in `foreign`, and move to where each format wants them.
IDLE_SETTINGS = {
    "vectorized": "vectorized",
    "automationId": "automation_id",
    "matchPersonaDescription": "match_persona_description",
    "matchCharacterDescription": "match_character_description",
    "matchCharacterPersonality": "match_character_personality",
    "matchCharacterDepthPrompt": "match_character_depth_prompt",
    "matchScenario": "match_scenario",
    "matchCreatorNotes": "match_creator_notes",
}
_CARRIED = IDLE_SETTINGS | {"displayIndex": "display_index"}
_SPELLINGS = _ON_ENTRY | _IN_EXTENSIONS | {name: (name, in_card) for name, in_card in _CARRIED.items()}


def read_entry(raw: Any, uid: int, path: str, in_card: bool) -> LoreEntry:
    """An entry in any mix of spellings. Where two disagree, the one that the file's own format reads wins."""
    if not isinstance(raw, dict):
        raise bad_field(path, raw)
    rest, extensions = dict(raw), as_object(raw.get("extensions"), f"{path}.extensions")
    world_info = "key" in raw and not (in_card and "keys" in raw)
    values: Json = {"selective": world_info}
    spelled: dict[str, str] = {}
    for field, names in _SPELLINGS.items():
        found = [(name, rest.pop(name)) for name in names if name in rest]
        if field not in _ON_ENTRY:
            found += [(f"extensions.{name}", extensions.pop(name)) for name in names if name in extensions]
        if not world_info:
            found = [pair for pair in reversed(found) if pair[1] is not None and (pair[1] != "" or field == "position")]
        if found:
            spelled[field], value = found[0]
            values[field] = _position(value) if field == "position" else None if value == "" else value

    disable, enabled = rest.pop("disable", None), rest.pop("enabled", None)
    inverted = enabled is not None and (disable is None or not world_info)
    values["disabled"], spelled["disabled"] = (enabled, "enabled") if inverted else (disable, "disable")
    if values.get("role") in ROLES:
        values["role"] = ROLES.index(values["role"])
    if not values.get("title") and isinstance(rest.get("name"), str):
        values["title"] = rest["name"]
    for name in ("uid", "extensions", "use_regex"):
        rest.pop(name, None)
    if not isinstance(rest.get("id"), str):
        rest.pop("id", None)
    rest |= {name: values.pop(name) for name in _CARRIED if name in values}
    values |= {"uid": uid, "extensions": extensions, "foreign": rest}
    entry = build(LoreEntry, values, lambda field: f"{path}.{spelled.get(field, field)}")
    entry.disabled ^= inverted
    return entry


def _position(value: Any) -> Any:
    if isinstance(value, str) and not value.isdecimal():
        return Position.BEFORE_CHARACTER if value.startswith("before") else Position.AFTER_CHARACTER
    return value


def _written(entry: LoreEntry) -> Json:
    values = entry.model_dump(mode="json", exclude={"extensions", "foreign"})
    if entry.delay_until_recursion < 2:
        values["delay_until_recursion"] = bool(entry.delay_until_recursion)
    if entry.character_filter is None:
        del values["character_filter"]
    return values


def to_world_info(entry: LoreEntry) -> Json:
    values = _written(entry)
    known = {names[0]: values[field] for field, names in _SPELLINGS.items() if field in values}
    return entry.foreign | {"uid": entry.uid, **known, "disable": entry.disabled, "extensions": entry.extensions}


def to_card_entry(entry: LoreEntry) -> Json:
    values, rest = _written(entry), dict(entry.foreign)
    extensions = {names[1]: values[field] for field, names in _IN_EXTENSIONS.items() if field in values}
    extensions |= {in_card: rest.pop(name) for name, in_card in _CARRIED.items() if name in rest}
    if entry.case_sensitive is not None:
        rest["case_sensitive"] = entry.case_sensitive
    return {
        **rest,
        "id": entry.uid,
        **{names[1]: values[field] for field, names in _ON_ENTRY.items()},
        "enabled": not entry.disabled,
        "position": "before_char" if entry.position == Position.BEFORE_CHARACTER else "after_char",
        "use_regex": any(map(is_pattern, entry.keys + entry.secondary_keys)),
        "extensions": entry.extensions | extensions,
    }
