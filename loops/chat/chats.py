"""Making, changing, closing and deleting chats."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from loops import live
from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.errors import Conflict, Forbidden
from loops.library.stored import card_of
from loops.models import Character, Chat, Connection, Lorebook, Preset, Profile, Role, Run, Task, TeamOwned
from loops.scheduling.lifetime import stop_for_closed_chat
from loops.story.cast import macros_for

SILENCE = timedelta(minutes=2)
_STARTED = timezone.now()
_LINKS: dict[str, type[TeamOwned]] = {
    "profile": Profile,
    "character": Character,
    "reply_connection": Connection,
    "reply_preset": Preset,
}


class ChatFields(BaseModel):
    """Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")

    title: str = Field("", max_length=200)
    shared: bool = False
    profile: int | None = None
    character: int | None = None
    lorebooks: list[int] = Field([], max_length=200)
    reply_connection: int | None = None
    reply_preset: int | None = None
    loop_enabled: bool = True
    user_name: str = Field("", max_length=200)
    persona: str = Field("", max_length=20_000)
    authors_note: str = Field("", max_length=20_000)
    authors_note_depth: int = Field(4, ge=0, le=10_000)
    extract_every: int = Field(0, ge=0, le=1000)


def create_chat(actor: Actor, fields: ChatFields) -> Chat:
    actor.require(Role.EDITOR)
    with writing():
        return change_chat(actor, Chat.objects.create(team=actor.team, author=actor.user), fields)


def _greet(chat: Chat, character: Character) -> None:
    """An empty chat opens with the card's greeting. The alternates are its swipes."""
    held, card = floors.locked(chat.pk), card_of(character)
    if not held.length and card.greetings:
        first, *others = texts = list(map(macros_for(chat, card).expand, card.greetings))
        swipes = [{"text": text, "info": {}} for text in texts] if others else []
        floors.add(held, "assistant", first, speaker=character.name, swipes=swipes)
        chat.length = held.length


def change_chat(actor: Actor, chat: Chat, fields: ChatFields) -> Chat:
    actor.require(Role.EDITOR)
    given = fields.model_dump(exclude_unset=True)
    with writing():
        if chat.shared and given.get("shared") is False:
            _require_author(actor, chat)
            _require_no_tasks(chat)
        if given.get("extract_every") and not chat.extract_every:  # from here on, not the whole past at once
            given["extracted_to"] = max(chat.length - given["extract_every"], 0)
        if "lorebooks" in given:
            chat.lorebooks.set([actor.find(Lorebook, pk) for pk in given.pop("lorebooks")])
        for name, value in given.items():
            setattr(chat, name, actor.find(_LINKS[name], value) if name in _LINKS and value is not None else value)
        chat.save(update_fields=given)
        if given.get("character") and chat.character:
            _greet(chat, chat.character)
        _tell_readers(chat.pk)
    return chat


def close_chat(actor: Actor, chat: Chat) -> None:
    actor.require(Role.EDITOR)
    close(chat.pk)


def close(chat_id: int) -> None:
    """Ends the chat's tasks that are not durable. A new message opens it again."""
    with writing():
        Chat.objects.filter(pk=chat_id).update(closed_at=timezone.now(), heartbeat_at=None)
        stop_for_closed_chat(chat_id)
        _tell_readers(chat_id)


def beat(actor: Actor, chat: Chat) -> None:
    """A terminal is still there. From its first heartbeat on, two silent minutes close the chat."""
    actor.require(Role.EDITOR)
    Chat.objects.filter(pk=chat.pk).update(heartbeat_at=timezone.now())


def close_abandoned() -> None:
    """A chore. After a restart, terminals first get the time to beat again."""
    if timezone.now() - _STARTED < SILENCE:
        return
    for chat_id in Chat.objects.filter(heartbeat_at__lt=timezone.now() - SILENCE).values_list("pk", flat=True):
        close(chat_id)


def delete_chat(actor: Actor, chat: Chat) -> None:
    """Its messages, notes, memory, runs and traces go with it. Its charges stay."""
    actor.require(Role.EDITOR)
    if not actor.is_owner:
        _require_author(actor, chat)
    with writing():
        _require_no_tasks(chat)
        if chat.runs.filter(status__in=Run.OPEN).exists():
            raise Conflict(_("A run is still going in this chat. Stop it first."), "busy")
        _tell_readers(chat.pk)
        chat.delete()


def _tell_readers(chat_id: int) -> None:
    live.publish(live.chat(chat_id), "messages")


def _require_author(actor: Actor, chat: Chat) -> None:
    if chat.author_id != actor.user.pk:
        raise Forbidden(_("Only the chat's author can do this."))


def _require_no_tasks(chat: Chat) -> None:
    if chat.tasks.filter(status__in=Task.LIVE).exists():
        raise Conflict(_("This chat has live tasks, which the team must be able to see. Delete them first."), "busy")
