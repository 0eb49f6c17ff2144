"""The long-lived processes: `qloop serve` and `qloop worker`."""

import asyncio
import errno
import gc
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from types import FrameType

import click
import uvicorn
from django.conf import settings
from django.db import connections
from django.urls import get_resolver

from loops.errors import Refusal
from qloop_site.startup import open_for_serving, require_shared_services, set_up_django

log = logging.getLogger(__name__)
OPEN_FILES = 65_536  # each run and each open page holds a socket or two
CLOSING_SECONDS = 8  # after the drain: to store the outcomes and close the connections


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, greeting: str) -> None:
        super().__init__(config)
        self.greeting = greeting

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()
        click.echo(self.greeting)  # it flushes, so the link also reaches a pipe or a file at once

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(130)
        self.should_exit = True
        _bound_the_stop()


def serve(host: str, port: int, *, with_engine: bool) -> None:
    set_up_django()
    if not with_engine:
        require_shared_services("qloop serve --no-worker")
    with _listen(host, port) as listener:
        _prepare()
        from qloop_site.asgi import build

        get_resolver().url_patterns  # noqa: B018  (imports every view now, and not in the first request)
        config = uvicorn.Config(
            build(with_engine=with_engine),
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=settings.TRUSTED_PROXIES,
            ws_max_size=settings.MAX_SOCKET_MESSAGE_BYTES,
            timeout_keep_alive=75,  # longer than a proxy's usual minute, so that the proxy hangs up first
            timeout_graceful_shutdown=1,
        )
        Server(config, _greeting(host, listener.getsockname()[1])).run([listener])


def work() -> None:
    set_up_django()
    require_shared_services("qloop worker")
    _prepare()
    with asyncio.Runner(loop_factory=uvicorn.Config("", log_config=None).get_loop_factory()) as runner:
        runner.run(_work())


async def _work() -> None:
    from loops.engine.process import running

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with running(with_engine=True):
        gc.freeze()
        click.echo("The qloop worker is running.")
        await stop.wait()
        _bound_the_stop()


def _prepare() -> None:
    gc.set_threshold(10_000)  # a full collection stops every thread, and the usual threshold makes them frequent
    open_for_serving()
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        with suppress(ValueError, OSError):  # macOS has a lower ceiling than it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)
    except UnicodeError:
        raise Refusal(f"{host!r} is not a host name or an address.") from None
    except OSError as fault:
        if fault.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} is in use on {host}. Stop what uses it, or choose another with --port."
            ) from None
        raise Refusal(f"qloop cannot listen on {host}, port {port}: {fault.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greeting(host: str, port: int) -> str:
    from loops.teams.first_start import claim_path

    local = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host) or (f"[{host}]" if ":" in host else host)
    url = settings.PUBLIC_URL or f"http://{local}:{port}"
    lines = [f"qloop is at {url}"]
    if not settings.PUBLIC_URL and host not in ("127.0.0.1", "localhost", "::1"):
        lines.append(
            f"It listens on {host}, but answers only to the names localhost and 127.0.0.1. For other machines, set "
            f"QLOOP_PUBLIC_URL to the address that people type, such as http://my-server:{port}"
        )
    if path := claim_path():
        lines.append(f"Open this link to create the first account:\n\n    {url}{path}\n")
    connections.close_all()
    return "\n".join(lines)


def _bound_the_stop() -> None:
    """A thread that waits for a dead database cannot be cancelled. What stays open is given up like a killed run."""

    def leave() -> None:
        log.error("qloop did not stop in time, and exits now")
        os._exit(1)

    timer = threading.Timer(settings.DRAIN_SECONDS + CLOSING_SECONDS, leave)
    timer.daemon = True
    timer.start()
