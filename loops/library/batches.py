"""Writes a chat or a book of any size without holding up other writers: hidden, in short transactions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import orjson
from django.db import connection, models
from django.utils import timezone

from loops.db import writing
from loops.library.stored import Columns
from loops.models import Chat, Lorebook

BATCH_ROWS = 1000
BATCH_CHARACTERS = 1_000_000
ABANDONED_AFTER = timedelta(minutes=10)

Whole = Chat | Lorebook


@contextmanager
def filled(whole: Whole, rows: Iterable[Columns]) -> Iterator[None]:
    """Saves it with its messages or entries. The block runs in the transaction that publishes it."""
    whole.published = False
    with writing():
        whole.save()
    itself = type(whole).objects.filter(pk=whole.pk)
    try:
        _insert(whole, rows, lambda: itself.update(updated_at=timezone.now()))
        with writing():
            whole.published = True
            itself.update(published=True)
            yield
    except Exception:
        discard(whole)
        raise


def _parts(whole: Whole) -> Any:
    return whole.messages if isinstance(whole, Chat) else whole.entries


def _insert(whole: Whole, rows: Iterable[Columns], show_life: Callable[[], Any]) -> None:
    """`bulk_create` would build each row's SQL inside the transaction, which takes most of its time."""
    parts, quote = _parts(whole), connection.ops.quote_name
    fields = [each for each in parts.model._meta.concrete_fields if not each.primary_key]
    columns = ", ".join(quote(each.column) for each in fields)
    sql = f"INSERT INTO {quote(parts.model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    plan = [(each.name, whole.pk if each is parts.field else each.get_default(), _adapter(each)) for each in fields]
    for batch in _batched([adapt(row.get(name, default)) for name, default, adapt in plan] for row in rows):
        with writing(), connection.cursor() as cursor:
            cursor.executemany(sql, batch)
            show_life()


def _adapter(field: Any) -> Callable[[Any], Any]:
    if isinstance(field, models.JSONField):
        return lambda value: orjson.dumps(value).decode()
    return connection.ops.adapt_datetimefield_value if isinstance(field, models.DateTimeField) else lambda value: value


def _batched(rows: Iterable[list[Any]]) -> Iterator[list[list[Any]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if type(value) is str)
        if len(batch) == BATCH_ROWS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def discard(whole: Whole) -> None:
    """Deletes a hidden chat or book, a batch at a time."""
    parts = _parts(whole)
    while ids := list(parts.values_list("pk", flat=True)[:BATCH_ROWS]):
        with writing():
            parts.model.objects.filter(pk__in=ids).only("pk").delete()
    with writing():
        whole.delete()


def sweep() -> None:
    """A chore: removes what a process left hidden when it died."""
    for model in (Chat, Lorebook):
        for whole in model.objects.filter(published=False, updated_at__lt=timezone.now() - ABANDONED_AFTER):
            discard(whole)
