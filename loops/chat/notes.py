"""A chat's notes: what its agent keeps for later runs."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from loops.models import Message, Note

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
