"""Following a run's events from outside, in whichever process it runs."""

import time

from loops import live
from loops.db import in_thread
from loops.engine.waiting import POLL_SECONDS
from loops.models import Event, Run

MAX_EVENTS = 500


async def events_after(run_id: int, seq: int, seconds: float) -> tuple[list[Event], bool]:
    """The next events, as soon as there are any or after that long; and whether they are the last."""
    deadline = time.monotonic() + seconds
    async with live.listening(live.run(run_id)) as hear:
        while True:
            events, ended = await in_thread(_stored, run_id, seq)
            if events or ended or deadline <= time.monotonic():
                return events, ended
            look_at = min(deadline, time.monotonic() + POLL_SECONDS)
            while (news := await hear(look_at - time.monotonic())) and news["what"] == "text":
                continue


def _stored(run_id: int, seq: int) -> tuple[list[Event], bool]:
    going = Run.objects.filter(pk=run_id, status__in=Run.OPEN).exists()  # first, or its last events could be missed
    events = list(Event.objects.filter(run_id=run_id, seq__gt=seq).order_by("seq")[:MAX_EVENTS])
    return events, not going and len(events) < MAX_EVENTS
