"""Character cards V1, V2 and V3. They are written as V3, which older readers take too.

Store `card.model_dump(mode="json", exclude={"book", "override"})`, the book, the override and `card.avatar`
(which no dump includes); get the card back with `Card(**stored, book=..., override=..., avatar=...)`.
Setting `override` to None clears it. An override applies only while `override_enabled`: see `active_override`.
For a picture that a user uploads, `pictures.read_avatar` gives the same checked PNG as an import.
"""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from loops.errors import Refusal
from loops.formats.documents import Json, as_object, build, dump, kept_warning
from loops.formats.lore_entry import Count, Words
from loops.formats.lorebook import Lorebook, read_lorebook, to_character_book
from loops.formats.orchestrator import read_override, write_override
from loops.formats.pictures import join_png, plain_avatar
from loops.formats.profile import ProfileFile
from loops.i18n import gettext as _


def _greetings(value: Any) -> Any:
    return ([value] if value else []) if isinstance(value, str) else value


class CharacterNote(BaseModel):
    """SillyTavern's `depth_prompt`: a message that goes into the chat on every turn."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    prompt: str = ""
    depth: Count = 4
    role: Literal["system", "user", "assistant"] = "system"


def read_note(raw: Any) -> CharacterNote:
    """An extension belongs to whichever app wrote it, so a field that makes no sense here takes its default."""
    values: dict[str, Any] = {}
    for name, value in raw.items() if isinstance(raw, dict) else ():
        with suppress(ValidationError):
            values |= CharacterNote.model_validate({name: value}).model_dump(exclude_unset=True)
    return CharacterNote(**values)


class Card(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    kind: ClassVar[str] = "character"

    name: str = ""
    nickname: str = ""
    description: str = ""
    personality: str = ""
    scenario: str = ""
    first_mes: str = ""
    alternate_greetings: Annotated[list[str], BeforeValidator(_greetings)] = []
    mes_example: str = ""
    system_prompt: str = ""
    post_history_instructions: str = ""
    creator_notes: str = ""  # for people; never part of a prompt
    creator: str = ""
    character_version: str = ""
    tags: Words = []

    book: Lorebook | None = None
    override: ProfileFile | None = None
    override_enabled: bool = True
    avatar: bytes | None = Field(default=None, exclude=True, repr=False)  # always a PNG
    # What qloop does not know: in `data.extensions`, elsewhere in `data`, and outside `data`.
    extensions: Json = {}
    foreign: Json = {}
    envelope: Json = {}
    warnings: list[str] = Field(default=[], exclude=True)

    @property
    def count(self) -> int:
        return self.book.count if self.book else 0

    @property
    def greetings(self) -> list[str]:
        """The swipes of floor 0."""
        return [text for text in (self.first_mes, *self.alternate_greetings) if text.strip()]

    @property
    def macro_name(self) -> str:
        """What {{char}} stands for."""
        return self.nickname or self.name

    @property
    def note(self) -> CharacterNote:
        return read_note(self.extensions.get("depth_prompt"))

    @property
    def lorebook_name(self) -> str:
        """The World Info file that the card names, unless it carries a book of its own."""
        name = self.extensions.get("world")
        return name if isinstance(name, str) and not self.book else ""

    @property
    def active_override(self) -> ProfileFile | None:
        return self.override if self.override_enabled else None


_V1_FIELDS = ("name", "description", "personality", "scenario", "first_mes", "mes_example")
_FIELDS = (
    *_V1_FIELDS,
    *("nickname", "alternate_greetings", "system_prompt", "post_history_instructions"),
    *("creator_notes", "creator", "character_version", "tags"),
)
_OLD_NAMES = {
    "name": "char_name",
    "description": "char_persona",
    "scenario": "world_scenario",
    "first_mes": "char_greeting",
    "mes_example": "example_dialogue",
    "creator_notes": "creatorcomment",
}


def is_card(document: Json) -> bool:
    if str(document.get("spec")).startswith("chara_card") or "char_name" in document:
        return True
    data = document["data"] if isinstance(document.get("data"), dict) else document
    # A name and a description alone are also what a package manifest has.
    return "name" in data and not {"first_mes", "personality", "mes_example", "scenario"}.isdisjoint(data)


def read_card(document: Any) -> Card:
    if not isinstance(document, dict) or not is_card(document):
        raise Refusal(_("The JSON inside this file is not a character card."))
    envelope = {key: value for key, value in document.items() if key not in ("spec", "spec_version")}
    path = "data." if "data" in envelope else ""
    data = as_object(envelope.pop("data", None), "data")
    values = {}
    for field in _FIELDS:
        inner, outer = data.pop(field, None), envelope.pop(field, None)
        values[field] = outer if inner is None else inner
    for field, old in _OLD_NAMES.items():
        if old in envelope and (envelope[old] == values[field] or not (path or values[field])):
            values[field] = envelope.pop(old)
    holder = data if path else envelope
    raw_book = as_object(holder.pop("character_book", None), f"{path}character_book")
    extensions = as_object(holder.pop("extensions", None), f"{path}extensions")
    if data.get("group_only_greetings") == []:
        del data["group_only_greetings"]

    card = build(Card, values | {"foreign": data, "envelope": envelope}, lambda field: path + field)
    card.name = card.name.strip()
    if not card.name:
        raise Refusal(_("The card has no name. Fill in its field %(field)s.") % {"field": f"{path}name"})
    if raw_book:
        card.book = read_lorebook(raw_book, card.name, f"{path}character_book.", in_card=True)
        card.warnings += card.book.warnings
    found = read_override(extensions.pop("orchestrator", None), card.name, f"{path}extensions.orchestrator.")
    card.override, card.override_enabled = found.profile, found.enabled or not found.profile
    card.extensions = extensions | ({"orchestrator": found.rest} if found.rest else {})
    card.warnings += found.warnings + kept_warning(_idle_settings(card))
    return card


def _idle_settings(card: Card) -> list[str]:
    settings = {
        "regex_scripts": card.extensions.get("regex_scripts"),
        "group_only_greetings": card.foreign.get("group_only_greetings"),
    }
    return [name for name, value in settings.items() if value]


def _document(card: Card) -> Json:
    data: Json = {"group_only_greetings": []} | card.foreign | card.model_dump(include=set(_FIELDS))
    if not card.nickname:
        del data["nickname"]
    extensions = dict(card.extensions)
    if orchestrator := write_override(card.override, card.override_enabled, extensions.pop("orchestrator", {})):
        extensions["orchestrator"] = orchestrator
    data["extensions"] = extensions
    if card.book:
        data["character_book"] = to_character_book(card.book)
    repeated = {field: data[field] for field in _V1_FIELDS}
    return card.envelope | repeated | {"spec": "chara_card_v3", "spec_version": "3.0", "data": data}


def write_card_json(card: Card) -> bytes:
    return dump(_document(card))


def write_card_png(card: Card) -> bytes:
    v3 = _document(card)
    v2 = v3 | {"spec": "chara_card_v2", "spec_version": "2.0"}
    return join_png(card.avatar or plain_avatar(card.name), {b"chara": orjson.dumps(v2), b"ccv3": orjson.dumps(v3)})
