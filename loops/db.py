"""How the event loop reaches the database, and how transactions take turns."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import IntEnum
from functools import partial
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError, close_old_connections, connection, transaction

# The database is away, full or busy, and the same work may succeed later. PostgreSQL reports a transaction that it
# ended for idling, and a standby that takes no writes, as internal errors.
PASSING_FAULTS = (OperationalError, InterfaceError, InternalError)

# Long-lived threads keep their connections; Django's own async bridge opens one for every request.
_THREADS = ThreadPoolExecutor(4, "qloop-db")
_SQLITE_WRITER = threading.RLock()


class Lock(IntEnum):
    SCHEDULING = 0x716C01
    CLAIMING = 0x716C02
    MIGRATING = 0x716C03
    SERVING = 0x716C04


def _released[T](function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    finally:
        close_old_connections()


async def in_thread[T](function: Callable[..., T], *arguments: Any, threads: ThreadPoolExecutor = _THREADS) -> T:
    """Runs the function in a database thread, in the caller's language and time zone."""
    call = partial(contextvars.copy_context().run, _released, function, *arguments)
    return await asyncio.get_running_loop().run_in_executor(threads, call)


def turn_to_write() -> AbstractContextManager[Any]:
    """SQLite has one writer and makes the others sleep and retry. A lock hands the turn over at once."""
    return _SQLITE_WRITER if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def writing() -> Iterator[None]:
    """A short transaction, or a part of the one that is open. Never wait for a model or a tool inside."""
    with turn_to_write(), transaction.atomic(savepoint=False):
        yield


def hold(lock: Lock) -> None:
    """Keeps other processes out until the transaction ends. On SQLite every transaction does."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock.value])
