from typing import Any

from ninja import Query, Router, Schema, Status

from loops.api.base import Request, Window, answer, list_of, listed
from loops.api.profiles import given
from loops.formats.lore_entry import LoreEntry
from loops.later import Later
from loops.library import characters, exporting, lorebooks, stored
from loops.library.importing import Upload
from loops.models import Character, Chat, Lorebook, Profile, Role
from loops.profiles.versions import settings_of
from loops.validation import all_optional

router = Router(tags=["library"])
FILE_BODY = {"requestBody": {"content": {"application/octet-stream": {}}, "required": True}}


class ImportOut(Schema):
    kind: str
    id: int
    name: str
    count: int
    warnings: list[str]


@router.post("/imports", response={201: ImportOut}, openapi_extra=FILE_BODY)
def add_import(request: Request, name: str = "", chat: int | None = None) -> Any:
    """The body is the file. A memory graph needs the `chat` that it goes into."""
    target = None if chat is None else request.auth.find(Chat, chat)
    request.auth.require(Role.EDITOR)
    upload = Upload(name, request)

    async def work() -> Any:
        return answer(ImportOut, await upload.imported(request.auth, target), 201)

    return Later(work)


@router.get("/chats/{int:chat_id}/export")
def export_chat(request: Request, chat_id: int) -> Any:
    return exporting.export_chat(request.auth.find(Chat, chat_id))


@router.get("/lorebooks/{int:book_id}/export")
def export_lorebook(request: Request, book_id: int) -> Any:
    return exporting.export_lorebook(request.auth.find(Lorebook, book_id))


@router.get("/characters/{int:character_id}/export")
def export_character(request: Request, character_id: int, format: exporting.CardFormat = "json") -> Any:
    return exporting.export_character(request.auth.find(Character, character_id), format)


@router.get("/profiles/{int:profile_id}/export")
def export_profile(request: Request, profile_id: int) -> Any:
    return exporting.export_profile(request.auth.find(Profile, profile_id))


BookChange = all_optional(lorebooks.BookFields, "LorebookChange")


class LorebookOut(lorebooks.BookFields):
    id: int
    count: int


def _book(book: Lorebook) -> dict[str, Any]:
    return lorebooks.fields_of(book) | {"id": book.pk, "count": book.size}  # type: ignore[attr-defined]


@router.get("/lorebooks", response=list_of(LorebookOut))
def list_lorebooks(request: Request, window: Query[Window]) -> Any:
    return listed(lorebooks.with_sizes(request.auth.all(Lorebook)).order_by("id"), window, _book)


@router.get("/lorebooks/{int:book_id}", response=LorebookOut)
def read_lorebook(request: Request, book_id: int) -> Any:
    book = request.auth.find(Lorebook, book_id)
    return _book(lorebooks.with_sizes(Lorebook.objects.filter(pk=book.pk)).get())


@router.patch("/lorebooks/{int:book_id}", response=LorebookOut)
def update_lorebook(request: Request, book_id: int, body: BookChange) -> Any:  # type: ignore[valid-type]
    lorebooks.change_book(request.auth, request.auth.find(Lorebook, book_id), given(body))
    return read_lorebook(request, book_id)


@router.delete("/lorebooks/{int:book_id}", response={204: None})
def remove_lorebook(request: Request, book_id: int) -> Any:
    lorebooks.delete_book(request.auth, request.auth.find(Lorebook, book_id))
    return Status(204, None)


@router.get("/lorebooks/{int:book_id}/entries", response=list_of(LoreEntry))
def list_entries(request: Request, book_id: int, window: Query[Window], q: str = "") -> Any:
    return listed(lorebooks.entries_in(request.auth.find(Lorebook, book_id), q), window, stored.entry_of)


class CharacterOut(characters.CharacterFields):
    id: int
    book: int | None  # the embedded lorebook
    lorebooks: list[int]
    override: int | None  # a profile


class OverrideSource(Schema):
    profile: int


def _character(row: Character) -> dict[str, Any]:
    links = {"book": row.book_id, "lorebooks": [book.pk for book in row.lorebooks.all()], "override": row.override_id}
    return characters.fields_of(row) | links | {"id": row.pk}


@router.get("/characters", response=list_of(CharacterOut))
def list_characters(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Character).prefetch_related("lorebooks").order_by("id"), window, _character)


@router.get("/characters/{int:character_id}", response=CharacterOut)
def read_character(request: Request, character_id: int) -> Any:
    return _character(request.auth.find(Character, character_id))


@router.delete("/characters/{int:character_id}", response={204: None})
def remove_character(request: Request, character_id: int) -> Any:
    characters.delete_character(request.auth, request.auth.find(Character, character_id))
    return Status(204, None)


@router.put("/characters/{int:character_id}/override", response=CharacterOut)
def set_override(request: Request, character_id: int, body: OverrideSource) -> Any:
    """Copies the profile's present settings."""
    character, source = request.auth.find(Character, character_id), request.auth.find(Profile, body.profile, "current")
    characters.save_override(request.auth, character, settings_of(source), source.name)
    return read_character(request, character_id)


@router.delete("/characters/{int:character_id}/override", response={204: None})
def remove_override(request: Request, character_id: int) -> Any:
    characters.clear_override(request.auth, request.auth.find(Character, character_id))
    return Status(204, None)
