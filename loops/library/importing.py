"""Imports a file of any kind, whole or not at all."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from loops import models
from loops.access import Actor
from loops.chat.chats import ChatFields
from loops.db import in_thread, writing
from loops.errors import Refusal
from loops.formats.card import Card
from loops.formats.chat import ChatFile
from loops.formats.limits import MB
from loops.formats.lorebook import Lorebook
from loops.formats.memory import MemoryGraph
from loops.formats.pictures import thumbnail
from loops.formats.profile import ProfileFile
from loops.formats.read import read_file
from loops.library import linking, stored
from loops.library.batches import filled
from loops.library.lorebooks import BookFields
from loops.memory.files import import_graph
from loops.profiles.files import import_profile
from loops.text import shorten
from loops.validation import checked

# Large files take turns, which bounds memory. Small ones do not wait behind them, and neither holds a web thread.
_LARGE, _SMALL = ThreadPoolExecutor(1, "qloop-import-large"), ThreadPoolExecutor(1, "qloop-import")


@dataclass
class Imported:
    kind: str
    id: int  # of a memory graph: its chat's
    name: str
    count: int
    warnings: list[str]


class Upload:
    """A file that outlives its request, and waits for its turn on disk if it is large."""

    def __init__(self, name: str, source: Any) -> None:
        self.name = name
        self._file = SpooledTemporaryFile(MB)  # noqa: SIM115
        shutil.copyfileobj(source, self._file)

    async def imported(self, actor: Actor, chat: models.Chat | None) -> Imported:
        return await in_thread(self._import, actor, chat, threads=_LARGE if self._file.tell() > MB else _SMALL)

    def _import(self, actor: Actor, chat: models.Chat | None) -> Imported:
        with self._file:
            self._file.seek(0)
            return import_file(actor, self._file.read(), self.name, chat)


def import_file(actor: Actor, data: bytes, name: str, chat: models.Chat | None = None) -> Imported:
    """`chat` is for a memory graph to go into."""
    actor.require(models.Role.EDITOR)
    value = read_file(data, name, ZoneInfo(actor.time_zone))
    count = value.count
    row: Any
    match value:
        case ChatFile():
            row = _chat(actor, value)
        case Lorebook():
            with _book(actor, value) as row:
                linking.adopt_users(actor, row)
        case Card():
            row = _character(actor, value)
        case ProfileFile():
            row = import_profile(actor, value, value.warnings)
        case MemoryGraph():
            if not (row := chat):
                raise Refusal(_("This is a memory graph. Say which chat it belongs to."), "needs_chat")
            count = import_graph(actor, chat, value)
    return Imported(value.kind, row.pk, str(row), count, value.warnings)


@contextmanager
def _book(actor: Actor, book: Lorebook | None) -> Iterator[models.Lorebook | None]:
    """The block runs in the transaction that publishes the book, if there is one."""
    if book:
        checked(BookFields, {"name": shorten(book.name, stored.NAME_LENGTH), "description": book.description})
    row = models.Lorebook(team=actor.team, **stored.book_columns(book)) if book else None
    with filled(row, map(stored.entry_columns, book.entries)) if row and book else writing():
        yield row


def _character(actor: Actor, card: Card) -> models.Character:
    small = card.avatar and thumbnail(card.avatar)
    with _book(actor, card.book) as book:
        override = import_profile(actor, file, card.warnings, listed=False) if (file := card.active_override) else None
        columns = stored.card_columns(card)
        character = models.Character.objects.create(team=actor.team, book=book, override=override, **columns)
        if card.avatar and small:
            models.Avatar.objects.create(character=character, picture=card.avatar, thumbnail=small)
        linking.link_named_book(actor, character, card.lorebook_name, card.warnings)
        linking.adopt_chats(actor, character)
    return character


def _chat(actor: Actor, file: ChatFile) -> models.Chat:
    checked(ChatFields, {"authors_note": file.author_note})
    chat = models.Chat(
        team=actor.team,
        author=actor.user,
        title=shorten(file.name, stored.NAME_LENGTH),
        length=file.count,
        user_name=shorten(file.user_name, stored.NAME_LENGTH),
        authors_note=file.author_note,
        authors_note_depth=file.author_note_depth,
        foreign=file.header,
    )
    with filled(chat, (stored.message_columns(each) | {"floor": floor} for floor, each in enumerate(file.messages))):
        chat.character = linking.only_one(actor, models.Character, file.character_name)
        chat.save(update_fields=["character"])
        linking.link_named_book(actor, chat, file.lorebook_name, file.warnings)
    return chat
