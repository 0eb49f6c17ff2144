"""Waiting for a run to end, in whichever process it runs."""

import time

from django.db.models import QuerySet

from loops import live
from loops.db import in_thread
from loops.models import Run
from loops.statements import Select

POLL_SECONDS = 5  # behind the channel layer


@Select
def _run(run_id: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id)


async def until_ended(run_id: int, seconds: float) -> Run | None:
    """The run once it has ended, or as it stands after that long. None if it has been deleted."""
    deadline = time.monotonic() + seconds
    async with live.listening(live.ending(run_id)) as hear:
        while True:
            run = await in_thread(_run.first, run_id)
            if not run or run.ended or (left := deadline - time.monotonic()) <= 0:
                return run
            await hear(min(left, POLL_SECONDS))
