"""A chat's notes: what its agent keeps for later runs."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import writing
from loops.errors import NotFound, Refusal
from loops.models import Chat, Message, Note, Role

MAX_NOTE_BYTES = 1024
MAX_NOTES = 50


def notes_of(chat_id: int, before_floor: int | None = None) -> QuerySet[Note]:
    """In the order of their first writing, so that refreshing one does not spoil the prompt cache."""
    return Note.standing(chat_id, before_floor).order_by("id")


def commit_notes(chat_id: int, message: Message | None, texts: Sequence[str]) -> None:
    """Ties a run's notes to the live swipe of `message`."""
    if not texts:
        return
    standing, now = {note.text: note for note in notes_of(chat_id)}, timezone.now()
    for order, text in enumerate(texts):
        new = Note(chat_id=chat_id, message=message, swipe=message.swipe if message else 0, researched=True, text=text)
        standing.setdefault(text, new).written_at = now + timedelta(microseconds=order)
    newest_first = sorted(standing.values(), key=lambda note: note.written_at, reverse=True)
    Note.objects.filter(pk__in=[note.pk for note in newest_first[MAX_NOTES:] if note.pk]).delete()
    for note in reversed(newest_first[:MAX_NOTES]):
        if note.written_at >= now:
            note.save()


def _find(chat: Chat, note_id: int) -> Note:
    if not (note := notes_of(chat.pk).select_related("message").filter(pk=note_id).first()):
        raise NotFound(_("This note is no longer there."))
    return note


def edit_note(actor: Actor, chat: Chat, note_id: int, text: str) -> Note:
    """It stays with its floor, and counts as newly written."""
    actor.require(Role.EDITOR)
    if not (text := text.strip()):
        raise Refusal(_("The note is empty. Delete it instead."), "empty_note")
    if (size := len(text.encode())) > MAX_NOTE_BYTES:
        message = _("The note has %(size)s bytes, and %(limit)s fit. Shorten it.")
        raise Refusal(message % {"size": size, "limit": MAX_NOTE_BYTES}, "note_too_long")
    with writing():
        note = _find(chat, note_id)
        if notes_of(chat.pk).filter(text=text).exclude(pk=note_id).exists():
            raise Refusal(_("Another note already says this. Delete this one instead."), "same_note")
        note.text, note.written_at = text, timezone.now()
        note.save(update_fields=["text", "written_at"])
    return note


def delete_note(actor: Actor, chat: Chat, note_id: int) -> None:
    actor.require(Role.EDITOR)
    with writing():
        _find(chat, note_id).delete()
