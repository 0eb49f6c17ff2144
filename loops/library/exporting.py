"""Chats, memory graphs, lorebooks, cards and profiles as downloads that their own tools read."""

import re
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Literal

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from loops.db import in_thread
from loops.formats import chat as chat_format
from loops.formats.card import write_card_json, write_card_png
from loops.formats.lorebook import write_lorebook
from loops.formats.profile import write_profile
from loops.library import stored
from loops.memory.files import export_graph
from loops.models import Avatar, Character, Chat, Lorebook, Profile
from loops.profiles.files import file_of

CardFormat = Literal["json", "png"]
FLOORS_AT_ONCE = 500
_TYPES = {"json": "application/json", "jsonl": "application/jsonl", "png": "image/png"}


def _download(content: bytes | AsyncIterator[bytes], name: str, suffix: str) -> HttpResponseBase:
    response = HttpResponse(content) if isinstance(content, bytes) else StreamingHttpResponse(content)
    stem = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", name)[:100]
    response["Content-Type"] = _TYPES[suffix]
    response["Content-Disposition"] = content_disposition_header(True, f"{stem}.{suffix}") or ""
    return response


def export_lorebook(book: Lorebook) -> HttpResponseBase:
    return _download(write_lorebook(stored.book_of(book)), book.name, "json")


def export_profile(profile: Profile) -> HttpResponseBase:
    return _download(write_profile(file_of(profile)), profile.name, "json")


def export_character(character: Character, suffix: CardFormat) -> HttpResponseBase:
    card = stored.card_of(character)
    card.book = stored.book_of(character.book) if character.book else None
    if character.override:
        card.override, card.override_enabled = file_of(character.override), True
    if suffix == "json":
        return _download(write_card_json(card), character.name, suffix)
    if avatar := Avatar.objects.filter(character=character).first():
        card.avatar = bytes(avatar.picture)
    return _download(write_card_png(card), character.name, suffix)


def export_memory(chat: Chat) -> HttpResponseBase:
    return _download(export_graph(chat), f"memory-graph-{chat}", "json")


def export_chat(chat: Chat) -> HttpResponseBase:
    lines = chat_format.write_chat(
        _messages(chat),
        user_name=chat.user_name,
        character_name=chat.character.name if chat.character else "",
        created_at=chat.messages.filter(floor=0).values_list("sent_at", flat=True).first(),
        author_note=chat.authors_note,
        author_note_depth=chat.authors_note_depth,
        header=chat.foreign,
    )

    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await in_thread(lambda: b"".join(islice(lines, FLOORS_AT_ONCE))):
            yield chunk

    return _download(chunks(), str(chat), "jsonl")


def _messages(chat: Chat) -> Iterator[chat_format.Message]:
    """No query stays open between two batches, so each may be read by another thread."""
    rows = chat.messages.defer("folded").order_by("floor")
    for first in range(0, chat.length, FLOORS_AT_ONCE):
        yield from map(stored.message_of, rows.filter(floor__range=(first, first + FLOORS_AT_ONCE - 1)))
