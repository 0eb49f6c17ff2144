from datetime import datetime
from typing import Any, Literal

from django.db.models import F
from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api.base import Request, Window, list_of, listed
from loops.api.tasks import TaskOut
from loops.chat import chats, editing, sending
from loops.chat.chats import ChatFields
from loops.chat.notes import notes_of
from loops.models import Chat

router = Router(tags=["chats"])


class ChatOut(ChatFields):
    id: int
    length: int
    closed: bool


class Text(Schema):
    text: str


class Sending(Text):
    task_list: str = Field("", max_length=102_400, description="What a /loop line with no prompt runs.")


class SentOut(Schema):
    run: int | None = Field(None, validation_alias="run.pk")
    task: TaskOut | None
    notices: list[str]


class MessageOut(Schema):
    id: int
    floor: int
    role: str
    speaker: str
    hidden: bool
    text: str
    sent_at: datetime | None
    swipes: list[str] = Field(validation_alias="alternatives", description="Every alternative, the live one included.")
    swipe: int


class MessageChange(Schema):
    """Only the fields that are given change. `swipe` chooses an alternative, and `text` then rewrites that one."""

    text: str = ""
    hidden: bool = False
    swipe: int = 0


class NoteOut(Schema):
    id: int
    text: str
    floor: int | None


class Generation(Schema):
    type: Literal["regenerate", "swipe", "continue", "impersonate"]
    research_again: bool = False


class Started(Schema):
    run: int | None


def _shown(chat: Chat) -> dict[str, Any]:
    return chats.fields_of(chat) | {"id": chat.pk, "length": chat.length, "closed": chat.closed_at is not None}


@router.get("/chats", response=list_of(ChatOut))
def list_chats(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Chat).prefetch_related("lorebooks").order_by("-updated_at"), window, _shown)


@router.post("/chats", response={201: ChatOut})
def create_chat(request: Request, body: ChatFields = ChatFields()) -> Any:  # noqa: B008
    return Status(201, _shown(chats.create_chat(request.auth, body)))


@router.get("/chats/{int:chat_id}", response=ChatOut)
def read_chat(request: Request, chat_id: int) -> Any:
    return _shown(request.auth.find(Chat, chat_id))


@router.patch("/chats/{int:chat_id}", response=ChatOut)
def update_chat(request: Request, chat_id: int, body: ChatFields) -> Any:
    return _shown(chats.change_chat(request.auth, request.auth.find(Chat, chat_id), body))


@router.delete("/chats/{int:chat_id}", response={204: None})
def delete_chat(request: Request, chat_id: int) -> Any:
    chats.delete_chat(request.auth, request.auth.find(Chat, chat_id))
    return Status(204, None)


@router.post("/chats/{int:chat_id}/close")
def close_chat(request: Request, chat_id: int) -> dict[str, bool]:
    chats.close_chat(request.auth, request.auth.find(Chat, chat_id))
    return {"closed": True}


@router.post("/chats/{int:chat_id}/heartbeat")
def keep_chat_open(request: Request, chat_id: int) -> dict[str, bool]:
    """From the first heartbeat on, two minutes without one close the chat."""
    chat = request.auth.find(Chat, chat_id)
    chats.beat(request.auth, chat)
    return {"closed": chat.closed_at is not None}


@router.post("/chats/{int:chat_id}/messages", response={201: SentOut})
def send_message(request: Request, chat_id: int, body: Sending) -> Any:
    """A message or a slash command."""
    return Status(201, sending.send(request.auth, request.auth.find(Chat, chat_id), body.text, body.task_list))


@router.get("/chats/{int:chat_id}/messages", response=list_of(MessageOut))
def list_messages(request: Request, chat_id: int, window: Query[Window]) -> Any:
    chat = request.auth.find(Chat, chat_id)
    floors = chat.messages.filter(floor__gte=window.offset, floor__lt=window.offset + window.limit).order_by("floor")
    return {"items": list(floors.defer("folded", "foreign", "info")), "count": chat.length}


@router.patch("/chats/{int:chat_id}/messages/{int:floor}", response=MessageOut)
def edit_message(request: Request, chat_id: int, floor: int, body: MessageChange) -> Any:
    chat = request.auth.find(Chat, chat_id)
    return editing.change_message(request.auth, chat, body.model_dump(exclude_unset=True), floor=floor)


@router.delete("/chats/{int:chat_id}/messages/{int:floor}", response={204: None})
def delete_message(request: Request, chat_id: int, floor: int) -> Any:
    editing.delete_message(request.auth, request.auth.find(Chat, chat_id), floor=floor)
    return Status(204, None)


@router.post("/chats/{int:chat_id}/generate", response={201: Started})
def generate(request: Request, chat_id: int, body: Generation) -> Any:
    chat = request.auth.find(Chat, chat_id)
    return Status(201, {"run": sending.generate(request.auth, chat, body.type, research_again=body.research_again).pk})


@router.get("/chats/{int:chat_id}/notes", response=list_of(NoteOut))
def list_notes(request: Request, chat_id: int, window: Query[Window]) -> Any:
    notes = notes_of(request.auth.find(Chat, chat_id).pk)
    return listed(notes.values("id", "text", floor=F("message__floor")), window)
