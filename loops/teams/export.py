"""Everything in a team that one of its owners may read, as a zip file that is written while it is sent."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.db import connections, models
from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext_noop
from pydantic_core import to_json

from loops.access import Actor
from loops.library.exporting import export_character, export_chat, export_lorebook, export_profile
from loops.models import (
    Avatar,
    Character,
    Charge,
    Chat,
    Lorebook,
    Membership,
    Profile,
    Role,
    Team,
    TeamOwned,
    Token,
    User,
)
from loops.teams.audit import audit
from loops.teams.redaction import redact, secrets_of

ROWS_AT_ONCE = 200
_FILES: dict[type[TeamOwned], Callable[[Any], Any]] = {  # what other tools, and another qloop, can import
    Chat: export_chat,
    Lorebook: export_lorebook,
    Profile: export_profile,
    Character: lambda character: export_character(character, "json"),
}
_AT_ONCE = asyncio.Semaphore(2)  # each export holds a thread and a database connection


def export_team(actor: Actor) -> StreamingHttpResponse:
    actor.require(Role.OWNER)
    audit(actor, gettext_noop("Exported the team's data."))
    name = f"qloop-{slugify(actor.team.name, allow_unicode=True)}-{timezone.localdate()}.zip"
    headers = {"Content-Disposition": content_disposition_header(True, name) or "", "Cache-Control": "no-store"}
    return StreamingHttpResponse(_zipped(actor, secrets_of(actor.team)), "application/zip", headers=headers)


def readable(actor: Actor, model: Any) -> QuerySet[Any] | None:
    """A row that names no team is read with the rows that it belongs to. None for what is not a team's."""
    team_id = actor.team.pk
    special = {
        Team: Q(pk=team_id),
        User: Q(memberships__team=team_id),
        Membership: Q(team=team_id),
        Charge: Q(team_id=team_id),
    }
    if model in special:
        return model._default_manager.filter(special[model])
    if issubclass(model, TeamOwned):
        return actor.all(model)
    links = [each for each in model._meta.fields if each.is_relation and not each.null]
    parents = {
        f"{link.name}__in": readable(actor, link.related_model)
        for link in links
        if link.remote_field.on_delete is models.CASCADE
    }
    if model is Token or not parents or None in parents.values() or all(each.related_model is User for each in links):
        return None
    return model._default_manager.filter(**parents)


def _columns(model: Any) -> list[str]:
    if model is User:
        return ["id", "username"]
    names = (each.attname for each in model._meta.concrete_fields if not isinstance(each, models.BinaryField))
    return [name for name in names if not (name.startswith("sealed_") or name.endswith("digest") or name == "folded")]


def _lines(rows: QuerySet[Any], secrets: list[str]) -> Iterator[bytes]:
    records = rows.values(*_columns(rows.model)).order_by("pk").iterator(ROWS_AT_ONCE)
    while batch := list(islice(records, ROWS_AT_ONCE)):
        yield b"".join(to_json(redact(record, secrets), inf_nan_mode="null") + b"\n" for record in batch)


def _entries(actor: Actor, secrets: list[str]) -> Iterator[tuple[str, Any]]:
    """Each file's name, and its content in pieces."""
    for model in apps.get_models(include_auto_created=True):
        if model is not Avatar and (rows := readable(actor, model)) is not None:
            yield f"data/{model._meta.db_table.removeprefix('loops_')}.jsonl", _lines(rows, secrets)
    for model, export in _FILES.items():
        for row in actor.all(model).order_by("pk").iterator(ROWS_AT_ONCE):
            stem = f"{model._meta.model_name}s/{row.pk}-{slugify(redact(str(row), secrets), allow_unicode=True)[:50]}"
            if (download := export(row)).streaming:
                yield f"{stem}.jsonl", (_without(piece, secrets) async for piece in download)
            else:
                yield f"{stem}.json", iter([_without(download.content, secrets)])
    for avatar in Avatar.objects.filter(character__in=actor.all(Character)).iterator(1):
        yield f"avatars/{avatar.pk}.png", iter([bytes(avatar.picture)])


def _without(text: bytes, secrets: list[str]) -> bytes:
    return redact(text.decode(), secrets).encode()


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(piece)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


async def _zipped(actor: Actor, secrets: list[str]) -> AsyncIterator[bytes]:
    pipe, entries = _Pipe(), _entries(actor, secrets)
    pieces: Any = None
    thread = ThreadPoolExecutor(1, "qloop-export")  # its own, since cursors stay open from one piece to the next

    async def step(function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(thread.submit(function, *arguments))

    async def stepped(pieces: Iterator[Any]) -> AsyncIterator[Any]:
        while piece := await step(next, pieces, None):
            yield piece

    try:
        async with _AT_ONCE:
            archive = ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=3)
            async for name, pieces in stepped(entries):
                with archive.open(name, "w", force_zip64=True) as file:
                    async for piece in pieces if isinstance(pieces, AsyncIterator) else stepped(pieces):
                        await step(file.write, piece)
                        yield pipe.take()
            archive.close()  # only now, so that an export which broke off is not a valid zip file
            yield pipe.take()
    finally:
        for reader in (pieces, entries):
            if isinstance(reader, Generator):
                thread.submit(reader.close)
        thread.submit(connections.close_all)
        thread.shutdown(wait=False)
