"""Making, changing, closing and deleting chats."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from loops import live
from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.errors import Conflict, Forbidden
from loops.library.batches import discard
from loops.library.revisions import require_unchanged
from loops.library.stored import card_of
from loops.models import Character, Chat, Connection, Lorebook, Preset, Profile, Role, Run, Task, TeamOwned
from loops.scheduling.lifetime import stop_for_closed_chat
from loops.story.cast import macros_for

SILENCE = timedelta(minutes=2)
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


def fields_of(chat: Chat) -> dict[str, Any]:
    fields = {name: chat.serializable_value(name) for name in ChatFields.model_fields if name != "lorebooks"}
    return fields | {"lorebooks": sorted(book.pk for book in chat.lorebooks.all())}


def _greetings(chat: Chat) -> list[str]:
    if chat.length > 1 or not chat.character:
        return []
    card = card_of(chat.character)
    return list(map(macros_for(chat, card).expand, card.greetings))


def _greet(chat: Chat, before: list[str], *, new_character: bool) -> None:
    """An empty chat opens with the card's greeting, and the alternates are its swipes.

    While the greeting stands alone and unedited, it follows a change of character or of the user's name.
    """
    if not (chat.character and (texts := _greetings(chat))):
        return
    swipes = [{"text": text, "info": {}} for text in texts] if len(texts) > 1 else []
    if not (only := chat.messages.first()):
        if new_character:
            floors.add(chat, "assistant", texts[0], speaker=chat.character.name, swipes=swipes)
    elif only.alternatives == before != texts:
        only.speaker, only.swipes = chat.character.name, swipes
        only.swipe = only.research = 0 if new_character else only.swipe
        floors.rewrite(chat, only, texts[only.swipe])


def change_chat(actor: Actor, chat: Chat, fields: ChatFields, seen: str | None = None) -> Chat:
    """`seen` is the fingerprint of the fields that the editor showed."""
    actor.require(Role.EDITOR)
    given = fields.model_dump(exclude_unset=True)
    with writing():
        floors.locked(chat.pk)
        chat.refresh_from_db()
        if seen:
            require_unchanged(fields_of(chat), seen)
        greetings, character_id = _greetings(chat), chat.character_id
        if chat.shared and given.get("shared") is False:
            _require_author(actor, chat)
            _require_no_tasks(chat)
        if given.get("extract_every") and not chat.extract_every:  # from here on, not the whole past at once
            given["extracted_to"] = max(chat.length - given["extract_every"], chat.extracted_to)
        if "lorebooks" in given:
            chat.lorebooks.set([actor.find(Lorebook, pk) for pk in given.pop("lorebooks")])
        for name, value in given.items():
            setattr(chat, name, actor.find(_LINKS[name], value) if name in _LINKS and value is not None else value)
        chat.save(update_fields=given)
        _greet(chat, greetings, new_character=chat.character_id != character_id)
        _tell_readers(chat.pk)
    return chat


def usual_persona(actor: Actor) -> dict[str, Any]:
    """Who the member was in their latest story, for the next one to start from."""
    stories = actor.all(Chat).filter(author=actor.user, character__isnull=False).exclude(user_name="", persona="")
    return dict(stories.order_by("-updated_at").values("user_name", "persona").first() or {})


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
    """A chore."""
    for chat_id in Chat.objects.filter(heartbeat_at__lt=timezone.now() - SILENCE).values_list("pk", flat=True):
        close(chat_id)


def delete_chat(actor: Actor, chat: Chat) -> None:
    """Its messages, notes, memory, runs and traces go with it. Its charges stay."""
    actor.require(Role.EDITOR)
    if not actor.is_owner:
        _require_author(actor, chat)
    with writing():
        floors.locked(chat.pk)
        _require_no_tasks(chat)
        if chat.runs.filter(status__in=Run.OPEN).exists():
            raise Conflict(_("A run is still going in this chat. Stop it first."), "busy")
        Chat.objects.filter(pk=chat.pk).update(published=False, updated_at=timezone.now())
        _tell_readers(chat.pk)
    discard(chat)


def _tell_readers(chat_id: int) -> None:
    live.publish(live.chat(chat_id), "messages")


def _require_author(actor: Actor, chat: Chat) -> None:
    if chat.author_id != actor.user.pk:
        raise Forbidden(_("Only the chat's author can do this."))


def _require_no_tasks(chat: Chat) -> None:
    if chat.tasks.filter(status__in=Task.LIVE).exists():
        raise Conflict(_("This chat has live tasks, which the team must be able to see. Delete them first."), "busy")
