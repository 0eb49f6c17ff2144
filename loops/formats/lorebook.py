"""Lorebooks: World Info files, and the book inside a character card.

Store `book.model_dump(mode="json", exclude={"entries"})` beside the entries, and get the book back with
`Lorebook(**stored, entries=[...])`. `book_warnings` also serves an editor, after a change.
"""

from itertools import count
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from loops.errors import TooLarge
from loops.formats.documents import Json, as_object, bad_field, build, dump, kept_warning, listed
from loops.formats.limits import MAX_ENTRIES, MAX_PATTERN_STEPS
from loops.formats.lore_entry import IDLE_SETTINGS, Depth, LoreEntry, read_entry, to_card_entry, to_world_info
from loops.formats.patterns import compile_key, is_pattern
from loops.i18n import gettext as _


class Lorebook(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    kind: ClassVar[str] = "lorebook"

    name: str = ""
    description: str = ""
    scan_depth: Depth | None = None  # for entries with none of their own
    recursive_scanning: bool | None = None  # False: other entries' content cannot trigger this book's
    entries: list[LoreEntry] = []
    extensions: Json = {}
    foreign: Json = {}
    warnings: list[str] = Field(default=[], exclude=True)

    @property
    def count(self) -> int:
        return len(self.entries)


_PLAIN_FIELDS = ("name", "description", "scan_depth", "recursive_scanning")


def read_lorebook(raw: Json, name: str, path: str = "", in_card: bool = False) -> Lorebook:
    """`name` is for a book that has none. `path` is the book's place in its file, ending in a dot."""
    rest = dict(raw)
    # `originalData` is a stale copy of a card's book; only its extensions are found nowhere else.
    original = rest.pop("originalData", None)
    extensions = rest.pop("extensions", None) or (original.get("extensions") if isinstance(original, dict) else None)
    values = {field: None if (value := rest.pop(field, None)) == "" else value for field in _PLAIN_FIELDS}
    entries = _entries(rest.pop("entries", None), f"{path}entries", in_card)
    values |= {"entries": entries, "extensions": as_object(extensions, f"{path}extensions"), "foreign": rest}
    book = build(Lorebook, values, lambda field: path + field)
    book.name = book.name.strip() or name
    book.warnings = book_warnings(book)
    return book


def _entries(raw: Any, path: str, in_card: bool) -> list[LoreEntry]:
    items = list(enumerate(raw) if isinstance(raw, list) else as_object(raw, path).items())
    if len(items) > MAX_ENTRIES:
        raise TooLarge(_("The lorebook has more than %(limit)d entries. Split it up.") % {"limit": MAX_ENTRIES})
    wanted = []
    for key, each in items:
        if not isinstance(each, dict) or {"content", "key", "keys"}.isdisjoint(each):
            raise bad_field(f"{path}.{key}", each)
        numbers = (str(number).removesuffix(".0") for number in (each.get("uid"), each.get("id"), key))
        wanted.append(next((int(text) for text in numbers if text.isdecimal() and len(text) < 10), -1))
    # Entries that repeat a uid, or have none, get one that no other entry asks for.
    taken, seen = set(wanted), {-1}
    spare = (number for number in count() if number not in taken)
    entries = []
    for uid, (key, each) in zip(wanted, items, strict=True):
        entries.append(read_entry(each, next(spare) if uid in seen else uid, f"{path}.{key}", in_card))
        seen.add(uid)
    # The order of an object's keys means nothing, and tools that re-save JSON change it.
    return entries if isinstance(raw, list) else sorted(entries, key=lambda entry: entry.uid)


def book_warnings(book: Lorebook) -> list[str]:
    """What the book asks for that activation does not do. Raises TooLarge if its patterns cost too much."""
    idle = [name for name in ("token_budget", "isGlobal") if book.foreign.get(name)]
    if book.foreign.get("enabled") is False:
        idle.append("enabled")
    plain, steps = [], 0
    for entry in book.entries:
        idle += [name for name in (*IDLE_SETTINGS, "priority") if entry.foreign.get(name)]
        idle += [name for name in entry.decorators if name not in ("@@activate", "@@dont_activate")]
        for key in filter(is_pattern, map(str.strip, entry.keys + entry.secondary_keys)):
            pattern = compile_key(key)
            steps += pattern.steps
            if steps > MAX_PATTERN_STEPS:
                raise TooLarge(_("The lorebook's pattern keys are too many or too large to run. Split it up."))
            if pattern.source is None:
                plain.append(f"{key} (#{entry.uid})")
    warnings = kept_warning(idle)
    if plain:
        warnings.append(
            _(
                "These keys are matched as plain text, because the pattern is invalid, too large, or uses "
                "look-around or back-references: %(keys)s."
            )
            % {"keys": listed(plain)}
        )
    if tagged := [each.label for each in book.entries if each.character_filter and each.character_filter.tags]:
        warnings.append(
            _("These entries filter by tag, and tags are matched here by name, not by id: %(names)s.")
            % {"names": listed(tagged)}
        )
    return warnings


def _settings(book: Lorebook) -> Json:
    return book.foreign | book.model_dump(include={*_PLAIN_FIELDS, "extensions"}, exclude_none=True)


def to_character_book(book: Lorebook) -> Json:
    return _settings(book) | {"entries": [to_card_entry(entry) for entry in book.entries]}


def write_lorebook(book: Lorebook) -> bytes:
    """A World Info file. Each entry needs a `uid` of its own."""
    entries = {str(entry.uid): to_world_info(entry) for entry in book.entries}
    if len(entries) < len(book.entries):
        raise ValueError("Two entries share a uid.")
    return dump(_settings(book) | {"entries": entries})
