"""Joins imported files that name one another, in whichever order they come. A name must be the only one of its kind."""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.models import Character, Chat, Lorebook, Message
from loops.text import shorten


def only_one[Named: (Character, Lorebook)](actor: Actor, model: type[Named], name: str) -> Named | None:
    found = actor.all(model).filter(name=name).only("name")[:2]
    return found[0] if len(found) == 1 else None


def link_named_book(actor: Actor, user: Chat | Character, name: str, warnings: list[str]) -> None:
    if name and (book := only_one(actor, Lorebook, name)):
        user.lorebooks.add(book)
    elif name:
        text = _(
            "It uses the lorebook “%(name)s”, and the library has none of that name, or several. Import or link it."
        )
        warnings.append(text % {"name": shorten(name, 100)})


def _private_chats(actor: Actor) -> QuerySet[Chat]:
    """A shared chat may have tasks, whose prompts an import must not change."""
    return actor.all(Chat).filter(author=actor.user, shared=False)


def adopt_chats(actor: Actor, character: Character) -> None:
    """Gives the new character to the member's chats that open with it and have none."""
    if only_one(actor, Character, character.name):
        opening = Message.objects.filter(chat=OuterRef("pk"), floor__lt=3, role="assistant", speaker=character.name)
        _private_chats(actor).filter(Exists(opening), character=None).update(character=character)


def adopt_users(actor: Actor, book: Lorebook) -> None:
    """Links the new book to the cards, and to the member's chats, that named it."""
    if only_one(actor, Lorebook, book.name):
        book.characters.add(*actor.all(Character).filter(book=None, card__extensions__world=book.name).only("pk"))
        book.chats.add(*_private_chats(actor).filter(foreign__chat_metadata__world_info=book.name).only("pk"))
