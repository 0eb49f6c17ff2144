"""News between threads and processes, over the channel layer.

News is only a hint that something changed: it is sent once the change is stored, may be lost, and whoever needs it
also looks at the database. These are the groups, and the `what` of their messages:

    ENGINES       wake; stop (run)
    run(id)       events (seq: the last one stored); text (text: the answer so far); ended
    ending(id)    ended
    chat(id)      run (run: it was queued, started or ended); messages
    team(id)      task (task); approval (approval)
    members(id)   members (someone was removed or changed role; every socket checks its own member)
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from channels.layers import get_channel_layer
from django.db import transaction

log = logging.getLogger(__name__)
ENGINES = "engines"
LAYER_SECONDS = 5
RETRY_SECONDS = 1  # after a fault, the layer is left alone for this long
News = dict[str, Any]

_loop: asyncio.AbstractEventLoop | None = None
_failed_at = float("-inf")
_background: set[asyncio.Task[None]] = set()


def run(run_id: int) -> str:
    return f"run.{run_id}"


def ending(run_id: int) -> str:
    return f"ending.{run_id}"


def chat(chat_id: int) -> str:
    return f"chat.{chat_id}"


def team(team_id: int) -> str:
    return f"team.{team_id}"


def members(team_id: int) -> str:
    return f"members.{team_id}"


@asynccontextmanager
async def attached() -> AsyncIterator[None]:
    """Makes the running loop the one that sends this process's news and does its background work."""
    global _loop
    _loop = asyncio.get_running_loop()
    try:
        yield
    finally:
        _loop = None
        await end_background()


async def end_background() -> None:
    for task in _background:
        task.cancel()
    await asyncio.gather(*_background, return_exceptions=True)


def spawn(function: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> None:
    """Starts background work. Call it on the event loop."""

    async def work() -> None:
        try:
            await function(*arguments)
        except Exception:
            log.exception("%s failed", function.__name__)

    task = asyncio.create_task(work())
    _background.add(task)
    task.add_done_callback(_background.discard)


def spawn_on_commit(function: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> None:
    """`spawn` from a database thread. A command has no loop, and leaves the work to the server's sweeps."""

    def hand_over() -> None:
        if _loop:
            _loop.call_soon_threadsafe(spawn, function, *arguments, context=contextvars.Context())

    transaction.on_commit(hand_over)


@asynccontextmanager
async def _tolerantly() -> AsyncIterator[None]:
    """A layer that is down, or hangs, must not hold up what is stored anyway."""
    global _failed_at
    try:
        async with asyncio.timeout(LAYER_SECONDS):
            yield
    except Exception as fault:
        _failed_at = time.monotonic()
        log.warning("The channel layer does not answer: %r", fault)


def _is_down() -> bool:
    return time.monotonic() - _failed_at < RETRY_SECONDS


async def send(group: str, what: str, data: News | None = None) -> None:
    if not _is_down():
        async with _tolerantly():
            await get_channel_layer().group_send(group, {"type": "news", "what": what, **(data or {})})


def publish(group: str, what: str, **data: Any) -> None:
    """Sends news from a database thread, once its transaction has committed."""
    spawn_on_commit(send, group, what, data)


@asynccontextmanager
async def listening(group: str) -> AsyncIterator[Callable[[float], Awaitable[News | None]]]:
    """Gives `hear(seconds)`: the group's next news, or None after that long without any.

    If the layer took no subscription, None comes sooner, so that the caller looks at the database instead.
    """
    layer, channel, collector = get_channel_layer(), "", None
    inbox: asyncio.Queue[News] = asyncio.Queue()
    subscribed = False

    async def collect() -> None:  # cancelling `receive` ends a Redis subscription, so time-outs wait on the queue
        while True:
            inbox.put_nowait(await layer.receive(channel))

    async def hear(seconds: float) -> News | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds if subscribed else min(seconds, RETRY_SECONDS)):
                return await inbox.get()
        return None

    try:
        if not _is_down():
            async with _tolerantly():
                channel = await layer.new_channel()
                collector = asyncio.create_task(collect())
                await asyncio.sleep(0)  # one that is cancelled before it has begun would leave its channel behind
                await layer.group_add(group, channel)
                subscribed = True
        yield hear
    finally:
        if collector:
            collector.cancel()
            async with _tolerantly():
                await layer.group_discard(group, channel)
