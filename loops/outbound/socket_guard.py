"""The address rule for libraries that open their own sockets and offer no hook, as Apprise's plugins do.

Python announces each look-up and connection to audit hooks, and a hook that raises stops the connection.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from loops.outbound.addresses import AddressRefused, check_address


@dataclass
class Guard:
    host: str = ""  # the name last looked up
    refusal: AddressRefused | None = None  # kept here, since the library may swallow it
    let_through: bool = False


_guard: ContextVar[Guard | None] = ContextVar("guard", default=None)


@contextmanager
def guarded_sockets() -> Iterator[Guard]:
    """Holds in this context, and in the threads that are given a copy of it."""
    _install()
    guard = Guard()
    token = _guard.set(guard)
    try:
        yield guard
    finally:
        _guard.reset(token)


def is_guarded() -> bool:
    return _guard.get() is not None


@cache
def _install() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("socket.getaddrinfo", "socket.connect") or (guard := _guard.get()) is None:
        return
    if event == "socket.getaddrinfo":
        guard.host = str(arguments[0])
        return
    address, port = arguments[1][:2]
    try:
        check_address(guard.host or address, address, port)
    except AddressRefused as refusal:
        guard.refusal = refusal
        raise
    guard.let_through = True
