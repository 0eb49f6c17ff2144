"""What a serving process starts and stops, and whether it is well."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.db.models import Min
from django.utils import timezone
from django_q.models import Schedule

from loops import live
from loops.engine.engine import Engine
from loops.llm.clients import close_clients, warm_up
from loops.outbound.client import close_client
from loops.outbound.mcp import close_mcp
from loops.scheduling.timer import earliest_fire

log = logging.getLogger(__name__)
OVERDUE_SECONDS = 10
engine: Engine | None = None  # this process's own, if it has one


async def start_engine() -> None:
    global engine
    engine = Engine()
    await engine.start()


async def stop_engine(drain_seconds: float) -> None:
    global engine
    if engine:
        await engine.stop(drain_seconds)
        engine = None


@asynccontextmanager
async def running(*, with_engine: bool) -> AsyncIterator[None]:
    async with live.attached():
        if with_engine:
            await start_engine()
            live.spawn(asyncio.to_thread, warm_up)
        try:
            yield
        finally:
            if engine:
                log.info("Stopping. Runs that are going have %g s to finish", settings.DRAIN_SECONDS)
            await stop_engine(settings.DRAIN_SECONDS)
            for close in (close_mcp, close_client, close_clients):
                await close()


def scheduler_lateness() -> float | None:
    """Seconds for which the oldest due fire or chore has waited. None if no scheduler has ever run.

    Chores are due every minute, so a dead scheduler shows within about that, even with no task at all.
    """
    if not (chore := Schedule.objects.filter(schedule_type=Schedule.MINUTES).aggregate(at=Min("next_run"))["at"]):
        return None
    return max((timezone.now() - min(chore, earliest_fire() or chore)).total_seconds(), 0)


def scheduler_is_late() -> bool:
    lateness = scheduler_lateness()
    return lateness is None or lateness > OVERDUE_SECONDS
