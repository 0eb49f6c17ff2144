"""Asking the studio's agent for a change."""

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.engine.queue import enqueue
from loops.models import Run
from loops.validation import FieldRefusal
from studio.drafts import lane_of, working_on
from studio.models import Draft, Improvement, Turn

MAX_REQUEST = 20_000


def checked_text(field: str, text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_REQUEST:
        raise FieldRefusal({field: _("Write 1 to %(limit)s characters.") % {"limit": MAX_REQUEST}})
    return text


def ask(actor: Actor, draft: Draft, text: str) -> Run:
    """It queues behind an earlier request."""
    with working_on(actor, draft) as draft:
        return add_turn(draft, checked_text("text", text)).run


def add_turn(draft: Draft, text: str, improvement: Improvement | None = None) -> Turn:
    run = enqueue(
        draft.team,
        Run.Kind.STUDIO,
        author_id=draft.author_id,
        lane=lane_of(draft),
        attended=not improvement,
        input={"draft": draft.pk, "improvement": improvement and improvement.pk},
    )
    return Turn.objects.create(draft=draft, run=run, text=text, improvement=improvement)
