"""The lorebooks that a chat has enabled, ready for activation and search. Each is prepared once for each revision."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from loops import live
from loops.db import in_thread
from loops.formats.lore_entry import LoreEntry
from loops.kept import Kept
from loops.lore.book import CompiledBook
from loops.models import Chat, Lorebook
from loops.statements import Select
from loops.text import fold

Revision = tuple[int, datetime]  # with its time, since a restored database can repeat a number


class Book:
    def __init__(self, row: Lorebook) -> None:
        self.pk, self.name, self.revision = row.pk, row.name, (row.revision, row.updated_at)
        rows = row.entries.order_by("pk").values_list("pk", Cast("data", TextField()))
        entries = ((pk, LoreEntry.model_validate_json(data)) for pk, data in rows)
        self.entries = {pk: entry for pk, entry in entries if not entry.disabled}
        self.ids = {entry.uid: pk for pk, entry in self.entries.items()}
        self.compiled = CompiledBook(
            str(row.pk),
            self.entries.values(),
            name=row.name,
            scan_depth=row.data.get("scan_depth"),
            recursive_scanning=row.data.get("recursive_scanning"),
        )

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def searchable(self) -> list[tuple[int, str, str]]:
        """Each entry's id, its title and keys (one to a line), and its content, folded."""
        return [
            (pk, fold("\n".join(filter(None, map(str.strip, (entry.title, *entry.keys))))), fold(entry.content))
            for pk, entry in self.entries.items()
        ]


_KEPT: Kept[int, Book] = Kept(120_000)
_PREPARING = threading.Lock()  # so that runs which start together prepare a large book once
_AHEAD = ThreadPoolExecutor(1, "qloop-lore")


def _prepared(pk: int, revision: Revision) -> Book | None:
    def current() -> Book | None:
        book = _KEPT.get(pk)
        return book if book is not None and book.revision == revision else None

    if (book := current()) is not None:
        return book
    with _PREPARING:
        if (book := current()) is None and (row := Lorebook.objects.filter(pk=pk).first()):
            book = _KEPT.put(pk, Book(row))
    return book


def _in_order(rows: Iterable[tuple[int, int, datetime]], first: Sequence[int]) -> list[Book]:
    revisions = {pk: (number, at) for pk, number, at in rows}
    order = [*first, *sorted(revisions)]
    books = (_prepared(pk, revisions[pk]) for pk in dict.fromkeys(order) if pk in revisions)
    return [book for book in books if book is not None]


def _revisions(team_id: int, which: Q) -> QuerySet[Any]:
    return Lorebook.objects.filter(which, team_id=team_id, published=True).values_list("pk", "revision", "updated_at")


def _own(chat_id: int) -> QuerySet[Any]:
    return Chat.lorebooks.through.objects.filter(chat_id=chat_id).values_list("lorebook_id", flat=True)


@Select
def _of_chat_and_team(team_id: int, chat_id: int) -> QuerySet[Any]:
    return _revisions(team_id, Q(everywhere=True) | Q(pk__in=_own(chat_id)))


def enabled_for(chat: Chat) -> list[int]:
    """The chat's own books, then its character's. The team's come on top."""
    ids = list(_own(chat.pk).order_by("pk"))
    if character := chat.character:
        ids += [*filter(None, [character.book_id]), *character.lorebooks.order_by("pk").values_list("pk", flat=True)]
    return ids


def books_of(chat: Chat) -> list[Book]:
    """In the order in which they get the budget: the chat's own, its character's, the team's."""
    rows = _of_chat_and_team(chat.team_id, chat.pk)
    order = enabled_for(chat) if rows or chat.character_id else []
    if chat.character_id:
        rows += _revisions(chat.team_id, Q(pk__in=order))
    return _in_order(rows, order)


async def _prepare(chat: Chat) -> None:
    await in_thread(books_of, chat, threads=_AHEAD)


def prepare_ahead(chat: Chat) -> None:
    """For a chat that someone has opened: its books are prepared while they read and type."""
    live.spawn_on_commit(_prepare, chat)


def books_by_id(team_id: int, ids: Sequence[int]) -> list[Book]:
    return _in_order(_revisions(team_id, Q(pk__in=ids)), ids)
