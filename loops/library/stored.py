"""The one mapping between rows and the values of `loops.formats`."""

from typing import Any

from loops import models
from loops.formats import chat
from loops.formats.card import Card
from loops.formats.lore_entry import LoreEntry
from loops.formats.lorebook import Lorebook
from loops.text import fold, shorten

Columns = dict[str, Any]
NAME_LENGTH = 200


def card_of(character: models.Character) -> Card:
    """With no query: without the avatar and the book, and with an override only if that is switched off."""
    return Card(**character.card | {"name": character.card.get("name", character.name)})


def card_columns(card: Card) -> Columns:
    """An override that is on is a profile of its own. One that is off stays in the card, where no run sees it."""
    apart = {"book", "override"} if card.override_enabled else {"book"}
    return {"name": shorten(card.name, NAME_LENGTH), "card": card.model_dump(mode="json", exclude=apart)}


def entry_of(row: models.LoreEntry) -> LoreEntry:
    return LoreEntry.model_validate(row.data)


def entry_columns(entry: LoreEntry) -> Columns:
    searched = "\n".join([entry.title, *entry.keys, entry.content])
    return {"data": entry.model_dump(mode="json", exclude_defaults=True), "folded": fold(searched)}


def book_of(row: models.Lorebook, *, with_entries: bool = True) -> Lorebook:
    """Its entries are in the order of their rows' ids."""
    entries = list(row.entries.order_by("pk").values_list("data", flat=True)) if with_entries else []
    return Lorebook(**row.data, name=row.name, entries=entries)


def book_columns(book: Lorebook) -> Columns:
    return {"name": shorten(book.name, NAME_LENGTH), "data": book.model_dump(mode="json", exclude={"entries", "name"})}


def message_of(row: models.Message) -> chat.Message:
    """qloop's own notices go out hidden, or they would enter prompts as a narrator's lines."""
    role: Any = row.role
    hidden = row.hidden or "wording" in row.info
    return chat.Message(role, row.speaker, row.alternatives, row.swipe, hidden, row.sent_at, row.foreign)


def message_columns(message: chat.Message) -> Columns:
    return {
        "role": message.role,
        "speaker": shorten(message.speaker, NAME_LENGTH),
        "hidden": message.hidden,
        "text": message.text,
        "folded": fold(message.text),
        "sent_at": message.sent_at,
        "swipes": [{"text": text, "info": {}} for text in message.swipes] if len(message.swipes) > 1 else [],
        "swipe": message.selected,
        "research": message.selected,
        "foreign": message.foreign,
    }
