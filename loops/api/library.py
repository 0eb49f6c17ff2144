from typing import Any

from ninja import Router, Schema

from loops.api.base import Request, answer
from loops.later import Later
from loops.library import exporting
from loops.library.importing import Upload
from loops.models import Character, Chat, Lorebook, Profile, Role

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
