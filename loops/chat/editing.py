"""What a person does to one message. `which` is its `floor`, or its `pk`, which stays true while floors move."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.errors import NotFound, Refusal
from loops.library.revisions import require_unchanged
from loops.models import Chat, Message, Role


def find_message(chat: Chat, **which: int) -> Message:
    if not (message := chat.messages.filter(**which).first()):
        raise NotFound(_("No such message was found."))
    return message


def fields_of(message: Message) -> dict[str, Any]:
    return {"text": message.text, "hidden": message.hidden}


@contextmanager
def _changing(actor: Actor, chat: Chat, which: dict[str, int]) -> Iterator[tuple[Chat, Message]]:
    actor.require(Role.EDITOR)
    with writing():
        held = floors.locked(chat.pk)
        yield held, find_message(held, **which)


def change_message(actor: Actor, chat: Chat, patch: dict[str, Any], seen: str | None = None, **which: int) -> Message:
    """The patch may choose a `swipe`, and give that one a `text` or make the floor `hidden`."""
    if "text" in patch and not patch["text"].strip():
        raise Refusal(_("The message is empty. Delete it instead."), "empty_message")
    with _changing(actor, chat, which) as (held, message):
        require_unchanged(fields_of(message), seen)
        if (swipe := patch.get("swipe", message.swipe)) != message.swipe:
            if not 0 <= swipe < len(message.swipes):
                raise NotFound(_("This message has no such alternative."))
            floors.choose_swipe(held, message, swipe)
        if "text" in patch or "hidden" in patch:
            message.hidden = patch.get("hidden", message.hidden)
            floors.rewrite(held, message, patch.get("text", message.text), None if "text" in patch else message.info)
    return message


def delete_message(actor: Actor, chat: Chat, **which: int) -> None:
    with _changing(actor, chat, which) as (held, message):
        floors.remove(held, message)


def withdraw_failure(actor: Actor, chat: Chat) -> None:
    """Before another try, so that the notice does not stay in the story. The failed run is still listed."""
    actor.require(Role.EDITOR)
    with writing():
        held = floors.locked(chat.pk)
        if last := held.messages.filter(floor=held.length - 1, role="system", info__failed=True).first():
            floors.remove(held, last)
