"""One client for each connection and event loop, shared by all its runs, with the connection's concurrency limit."""

import asyncio
from typing import TYPE_CHECKING

from loops.llm import prices
from loops.llm.types import Endpoint

if TYPE_CHECKING:
    from loops.llm.transport import Transport


def _settings(endpoint: Endpoint) -> tuple[object, ...]:
    return endpoint.base_url, endpoint.api_key, endpoint.trusted, endpoint.concurrency


class Client:
    """`async with client as transport` waits for a free place."""

    def __init__(self, endpoint: Endpoint) -> None:
        from loops.llm.transport import Transport

        self.settings = _settings(endpoint)
        self.transport = Transport(endpoint)
        self.users = 0
        self._places = asyncio.Semaphore(max(1, endpoint.concurrency))

    async def __aenter__(self) -> Transport:
        self.users += 1
        try:
            await self._places.acquire()
        except BaseException:
            self.users -= 1
            raise
        return self.transport

    async def __aexit__(self, *exception: object) -> None:
        self.users -= 1
        self._places.release()


# A connection that was edited has several clients until the runs that use the older ones have ended.
_clients: dict[tuple[asyncio.AbstractEventLoop, str], list[Client]] = {}
_warm = False


def warm_up() -> None:
    """Imports the SDK and the price table, which takes a second or two. Call it off the event loop."""
    global _warm
    import loops.llm.transport  # noqa: F401

    prices.load_table()
    _warm = True


async def warmed_up() -> None:
    if not _warm:
        await asyncio.to_thread(warm_up)


async def client_for(endpoint: Endpoint) -> Client:
    """The shared client. Enter it without awaiting anything else first."""
    known = _clients.setdefault((asyncio.get_running_loop(), endpoint.key), [])
    settings = _settings(endpoint)
    while unused := next((each for each in known if each.settings != settings and not each.users), None):
        known.remove(unused)
        await unused.transport.close()
    for client in known:
        if client.settings == settings:
            return client
    known.append(Client(endpoint))
    return known[-1]


async def close_clients(key: str | None = None) -> None:
    """Closes this event loop's clients, or only those of one connection."""
    running = asyncio.get_running_loop()
    for loop, each_key in list(_clients):
        if loop is running and key in (None, each_key):
            for client in _clients.pop((loop, each_key), []):
                await client.transport.close()
