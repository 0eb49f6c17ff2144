"""What a serving process starts and stops, and whether it is well."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.utils import timezone

from loops import live
from loops.engine.engine import Engine
from loops.llm.clients import close_clients, warm_up
from loops.outbound.client import close_client
from loops.outbound.mcp import close_mcp
from loops.scheduling.timer import earliest_fire

DRAIN_SECONDS = 5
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
            await stop_engine(DRAIN_SECONDS)
            for close in (close_mcp, close_client, close_clients):
                await close()


def scheduler_is_late() -> bool:
    at = earliest_fire()
    return at is not None and (timezone.now() - at).total_seconds() > OVERDUE_SECONDS
