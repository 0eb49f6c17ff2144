"""Making and changing lorebooks and their entries."""

from collections.abc import Mapping
from typing import Any

from django.db.models import BigIntegerField, Count, F, Max, OuterRef, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops import models
from loops.access import Actor
from loops.db import writing
from loops.errors import NotFound, TooLarge
from loops.formats.limits import MAX_ENTRIES, MAX_SCAN_DEPTH
from loops.formats.lore_entry import LoreEntry
from loops.formats.lorebook import Lorebook, book_warnings
from loops.formats.patterns import is_pattern
from loops.library import stored
from loops.library.batches import discard
from loops.library.revisions import require_unchanged
from loops.text import fold
from loops.validation import checked


class BookFields(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(title=gettext_noop("Name"), min_length=1, max_length=stored.NAME_LENGTH)
    everywhere: bool = Field(False, title=gettext_noop("Use in every chat of the team"))
    description: str = Field("", title=gettext_noop("Description"), max_length=100_000)
    scan_depth: int | None = Field(
        None,
        title=gettext_noop("Messages to scan"),
        description=gettext_noop("How many of the newest messages are searched for keys. Blank means 2."),
        ge=0,
        le=MAX_SCAN_DEPTH,
    )
    recursive_scanning: bool | None = Field(
        None, title=gettext_noop("Other entries can trigger these"), description=gettext_noop("By default, yes.")
    )


def fields_of(book: models.Lorebook) -> dict[str, Any]:
    settings = stored.book_of(book, with_entries=False).model_dump(include=set(BookFields.model_fields))
    return settings | {"everywhere": book.everywhere}


def create_book(actor: Actor, patch: Mapping[str, Any]) -> models.Lorebook:
    actor.require(models.Role.EDITOR)
    with writing():
        return change_book(actor, models.Lorebook.objects.create(team=actor.team), patch)


def change_book(
    actor: Actor, book: models.Lorebook, patch: Mapping[str, Any], seen: str | None = None
) -> models.Lorebook:
    actor.require(models.Role.EDITOR)
    with writing():
        book = _revised(book)
        require_unchanged(fields_of(book), seen)
        fields = checked(BookFields, fields_of(book) | dict(patch))
        book.name, book.everywhere = fields.name, fields.everywhere
        book.data |= fields.model_dump(exclude={"name", "everywhere"})
        book.save()
    return book


def _revised(book: models.Lorebook) -> models.Lorebook:
    """Raises the revision, by which compiled books are cached. That also locks the book until the commit."""
    itself = models.Lorebook.objects.filter(pk=book.pk, published=True)
    if not itself.update(revision=F("revision") + 1, updated_at=timezone.now()):
        raise NotFound(_("This lorebook has been deleted."))
    return itself.get()


def delete_book(actor: Actor, book: models.Lorebook) -> None:
    actor.require(models.Role.EDITOR)
    with writing():
        models.Lorebook.objects.filter(pk=book.pk).update(published=False, everywhere=False, updated_at=timezone.now())
        models.Character.objects.filter(book=book).update(book=None)
        book.chats.clear()
        book.characters.clear()
    discard(book)


def with_sizes(books: QuerySet[models.Lorebook]) -> QuerySet[models.Lorebook]:
    """Gives each a `size`. A subquery counts for the rows of one page only; a join would count for all."""
    entries = models.LoreEntry.objects.filter(book=OuterRef("pk")).values("book").annotate(count=Count("pk"))
    return books.annotate(size=Coalesce(Subquery(entries.values("count")), 0))


def entries_in(book: models.Lorebook, query: str = "") -> QuerySet[models.LoreEntry]:
    rows = book.entries.only("book_id", "data").order_by("pk")
    return rows.filter(folded__contains=needle) if (needle := fold(query.strip()[:200])) else rows


def find_entry(book: models.Lorebook, pk: int) -> models.LoreEntry:
    if not (row := book.entries.filter(pk=pk).first()):
        raise NotFound(_("This lorebook has no such entry."))
    return row


def save_entry(
    actor: Actor, book: models.Lorebook, pk: int | None, patch: Mapping[str, Any], seen: str | None = None
) -> list[str]:
    """Changes the given fields of an entry, or adds one if `pk` is None. Returns warnings."""
    actor.require(models.Role.EDITOR)
    with writing():
        book = _revised(book)
        row = _new_entry(book) if pk is None else find_entry(book, pk)
        if pk is not None:
            require_unchanged(row.data, seen)
        entry = checked(LoreEntry, row.data | dict(patch))
        for column, value in stored.entry_columns(entry).items():
            setattr(row, column, value)
        row.save()
        if any(is_pattern(key) for field in ("keys", "secondary_keys") for key in patch.get(field, ())):
            _limit_patterns(book)
        return book_warnings(Lorebook(entries=[entry]))


def _new_entry(book: models.Lorebook) -> models.LoreEntry:
    found = book.entries.aggregate(count=Count("pk"), last=Max(Cast(KT("data__uid"), BigIntegerField()), default=0))
    if found["count"] >= MAX_ENTRIES:
        raise TooLarge(_("A lorebook holds at most %(limit)d entries. Start another.") % {"limit": MAX_ENTRIES})
    return models.LoreEntry(book=book, data={"uid": found["last"] + 1 if found["count"] else 0})


def _limit_patterns(book: models.Lorebook) -> None:
    """Raises TooLarge if the book's patterns, together, cost more than an import's may."""
    keys = book.entries.values_list("data__keys", "data__secondary_keys")
    patterns = [key for lists in keys for each in lists for key in each or () if is_pattern(key)]
    book_warnings(Lorebook(entries=[LoreEntry(keys=patterns)]))


def delete_entry(actor: Actor, book: models.Lorebook, pk: int) -> None:
    actor.require(models.Role.EDITOR)
    with writing():
        find_entry(_revised(book), pk).delete()
