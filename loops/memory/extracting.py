"""When a chat's new floors are read for its memory. `extraction` is the run that reads them."""

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.engine.queue import enqueue
from loops.errors import Conflict
from loops.models import Chat, Memory, Role, Run, Team
from loops.story.history import told
from loops.teams.spending import require_credit

MAX_BATCHES = 5  # runs in a row, when there is more to read than one run takes


def latest(chat_id: int) -> Run | None:
    memory = Memory.objects.filter(chat_id=chat_id).select_related("extraction").first()
    return memory.extraction if memory else None


def queue(team: Team, author_id: int | None, chat: Chat, until: int, batches: int = MAX_BATCHES) -> Run | None:
    """A run for the unread floors before `until`, if there are any. `chat` comes from `floors.locked`."""
    if not told(chat.pk).filter(floor__gte=chat.extracted_to, floor__lt=until).exists():
        return None
    before = latest(chat.pk)
    plan = {"until": until, "batches": batches, "failing": bool(before and before.why)}
    # In a lane of its own, so that nobody's next message waits for it.
    place = {"author_id": author_id, "chat_id": chat.pk, "lane": f"memory.{chat.pk}"}
    run = enqueue(team, Run.Kind.EXTRACTION, input=plan, **place)
    Memory.objects.update_or_create({"extraction": run}, chat_id=chat.pk)
    return run


def queue_if_due(after: Run, chat_id: int) -> None:
    """The newest reply waits for the next time, since it may yet be swiped away. A failure waits for as many floors."""
    chat = floors.locked(chat_id)
    until, every = chat.length - 1, chat.extract_every
    if not every or chat.length - chat.extracted_to < every:
        return
    before = latest(chat_id)
    if (
        not before
        or before.status == Run.Status.COMPLETED
        or (before.ended and abs(until - before.input["until"]) >= every)
    ):
        queue(after.team, after.author_id, chat, until)


def extract_now(actor: Actor, chat: Chat) -> Run:
    actor.require(Role.EDITOR)
    if not chat.extract_every:
        raise Conflict(_("Extraction is off in this chat. Switch it on first."), "extraction_off")
    require_credit(actor.team)
    with writing():
        held = floors.locked(chat.pk)
        if (before := latest(chat.pk)) and not before.ended:
            raise Conflict(_("An extraction is already running in this chat."), "busy")
        if not (run := queue(actor.team, actor.user.pk, held, held.length)):
            raise Conflict(_("Every message has been read already."), "nothing_to_extract")
    return run
