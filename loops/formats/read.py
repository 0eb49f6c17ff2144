"""Reads any file that can be imported, telling its kind from its content.

    value = read_file(data, "Harbour.json")
    match value:
        case ChatFile(): ...

Every value has `kind` ("chat", "lorebook", "character", "profile" or "memory"), `name`, `count` and `warnings`
(translated sentences). Its strings are clean but of any length. A bad file raises `Refusal`, and one past a limit
`TooLarge`. Reading is CPU work: keep it off the event loop.
"""

from datetime import UTC, tzinfo
from itertools import chain, islice
from pathlib import PureWindowsPath
from typing import Any

from loops.errors import Refusal, TooLarge
from loops.formats.card import Card, is_card, read_card
from loops.formats.charx import is_charx, read_charx
from loops.formats.chat import HEADER_KEYS, ChatFile, read_chat
from loops.formats.documents import Json, as_object, lines, parse, parse_document
from loops.formats.limits import MAX_FILE_BYTES, MB
from loops.formats.lorebook import Lorebook, read_lorebook
from loops.formats.memory import MemoryGraph, is_memory_graph, read_memory_graph
from loops.formats.orchestrator import is_profile, read_profile
from loops.formats.pictures import PNG_SIGNATURE, read_avatar, split_png
from loops.formats.profile import ProfileFile
from loops.i18n import gettext as _
from loops.text import clean

Imported = ChatFile | Lorebook | Card | ProfileFile | MemoryGraph


def read_file(data: bytes, name: str, zone: tzinfo = UTC) -> Imported:
    """`name`, the file's, names what has no name of its own. `zone` is for a chat's times that have none."""
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(_("The file is larger than %(limit)d MB.") % {"limit": MAX_FILE_BYTES // MB})
    if data.startswith(PNG_SIGNATURE):
        return _png_card(data)
    if is_charx(data):
        return read_charx(data)
    if data.startswith((b"\xff\xd8", b"RIFF", b"GIF8")):
        raise _no_card()
    name = clean(PureWindowsPath(name).stem).strip() or _("Imported")

    numbered = lines(data)
    opening = list(islice(numbered, 2))
    if not opening:
        raise Refusal(_("The file is empty."))
    first = opening[0][1].strip()
    if first.startswith(("```", "//", "#")):
        text = _("Line %(line)d is a comment or a Markdown fence, which JSON does not allow. Remove it.")
        raise Refusal(text % {"line": opening[0][0]})
    if not first.startswith(("{", "[")):
        raise _unknown()
    if len(opening) == 2 and first.startswith("{") and first.endswith("}") and opening[1][1].lstrip()[0] not in ",}":
        return read_chat(((line, parse(text, line)) for line, text in chain(opening, numbered)), name, zone)
    del opening, first  # they may be the whole file
    return _document(parse_document(data), name, zone)


def _png_card(data: bytes) -> Card:
    text, picture = split_png(data)
    if text is None:
        raise _no_card()
    card = read_card(parse_document(text))
    card.avatar = read_avatar(picture)
    return card


def _document(document: Any, name: str, zone: tzinfo) -> Imported:
    if isinstance(document, list) and document and _is_chat_line(document[0]):
        return read_chat(enumerate(document, 1), name, zone)
    if not isinstance(document, dict):
        raise _unknown()
    if app := _other_app(document):
        text = _("This is a lorebook in %(app)s's format. Open it in SillyTavern and export it as World Info first.")
        raise Refusal(text % {"app": app})
    if document.get("spec") == "lorebook_v3":
        return read_lorebook(as_object(document.get("data"), "data"), name, "data.", in_card=True)
    if "entries" in document and "spec" not in document:
        return read_lorebook(document, name)
    if is_card(document):
        return read_card(document)
    if is_profile(document):
        return read_profile(document, name)
    if is_memory_graph(document):
        return read_memory_graph(document, name)
    if _is_chat_line(document):
        return read_chat([(1, document)], name, zone)
    raise _unknown()


def _is_chat_line(record: Any) -> bool:
    return isinstance(record, dict) and ("mes" in record or not HEADER_KEYS.isdisjoint(record))


def _other_app(document: Json) -> str:
    if "lorebookVersion" in document:
        return "NovelAI"
    if document.get("kind") == "memory":
        return "Agnai"
    return "RisuAI" if document.get("type") == "risu" else ""


def _no_card() -> Refusal:
    return Refusal(
        _("This picture holds no character card. Editors and chat apps strip it out, so use the original PNG file.")
    )


def _unknown() -> Refusal:
    return Refusal(_("This file is not a chat, a lorebook, a character card, a profile or a memory graph."))
