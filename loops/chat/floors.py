"""Every change to a chat's messages. Call these inside `writing()`, on a chat from `locked`."""

from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from loops import live
from loops.errors import NotFound
from loops.models import Chat, MemoryNode, Message, Note
from loops.statements import Select, insert, update
from loops.text import fold
from loops.wording import Wording, english


@Select
def hold(chat_id: int) -> QuerySet[Chat]:
    return Chat.objects.select_for_update(no_key=True).only("length", "extracted_to").filter(pk=chat_id)


def locked(chat_id: int) -> Chat:
    if not (chat := hold.first(chat_id)):
        raise NotFound(_("This chat has been deleted."))
    return chat


def last_spoken(chat_id: int, before_floor: int | None = None) -> Message | None:
    """The newest message that is neither hidden nor a notice."""
    messages = Message.objects.filter(chat_id=chat_id, hidden=False).exclude(role="system")
    return (messages if before_floor is None else messages.filter(floor__lt=before_floor)).order_by("-floor").first()


def _changed(chat: Chat) -> None:
    chat.updated_at = timezone.now()
    update(chat, "length", "updated_at")
    live.publish(live.chat(chat.pk), "messages")


def _set_text(message: Message, text: str) -> None:
    message.text, message.folded = text, fold(text)
    if message.swipes:
        message.swipes[message.swipe] |= {"text": text, "info": message.info, "research": message.research}


def add(chat: Chat, role: str, text: str, *, floor: int | None = None, **fields: Any) -> Message:
    """Appends a message, or puts it at `floor` and moves the later ones up."""
    if floor is not None:
        chat.messages.filter(floor__gte=floor).update(floor=F("floor") + 1)
    message = Message(
        chat=chat, floor=chat.length if floor is None else floor, role=role, sent_at=timezone.now(), **fields
    )
    _set_text(message, text)
    insert(message)
    chat.length += 1
    _changed(chat)
    return message


def announce(chat: Chat, wording: Wording, *, floor: int | None = None, **info: Any) -> Message:
    """A system message from qloop itself."""
    return add(chat, "system", english(wording), floor=floor, info={"wording": wording, **info})


def rewrite(chat: Chat, message: Message, text: str, info: dict[str, Any] | None = None) -> None:
    """Changes the live swipe."""
    message.info = {key: each for key, each in message.info.items() if key != "wording"} if info is None else info
    _set_text(message, text)
    message.save()
    _changed(chat)


def add_swipe(chat: Chat, message: Message, text: str, info: dict[str, Any], *, same_research: bool) -> None:
    message.swipes = message.swipes or [{"text": message.text, "info": message.info, "research": 0}]
    message.swipes.append({})
    message.swipe = len(message.swipes) - 1
    message.research = message.research if same_research else message.swipe
    _extract_again(message)
    rewrite(chat, message, text, info)


def choose_swipe(chat: Chat, message: Message, index: int) -> None:
    chosen = message.swipes[index]
    message.swipe, message.research = index, chosen.get("research", index)
    rewrite(chat, message, chosen["text"], chosen.get("info", {}))


def replace(chat: Chat, message: Message, text: str, info: dict[str, Any], *, same_research: bool) -> None:
    """A new text in place of the floor and all its swipes. Only a reused capsule's notes and memories stay."""
    for model in (Note, MemoryNode):
        anchored = model._default_manager.filter(message=message)
        (anchored.exclude(researched=True, swipe=message.research) if same_research else anchored).delete()
        anchored.update(swipe=0)
    message.swipes, message.swipe, message.research, message.foreign = [], 0, 0, {}
    message.sent_at = timezone.now()
    _extract_again(message)
    rewrite(chat, message, text, info)


def _extract_again(message: Message) -> None:
    """What was extracted from the old text has gone with it."""
    Chat.objects.filter(pk=message.chat_id, extracted_to__gt=message.floor).update(extracted_to=message.floor)


def remove(chat: Chat, message: Message) -> None:
    """Its notes and memories go with it."""
    message.delete()
    chat.messages.filter(floor__gt=message.floor).update(floor=F("floor") - 1)
    chat.length -= 1
    Chat.objects.filter(pk=chat.pk, extracted_to__gt=message.floor).update(extracted_to=F("extracted_to") - 1)
    _changed(chat)
