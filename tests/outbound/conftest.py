import socket

import pytest

from loops.outbound.client import close_client
from loops.outbound.mcp import close_mcp
from tests.stand_ins.site import Site


@pytest.fixture(autouse=True)
async def closed_clients():
    yield
    await close_mcp()
    await close_client()


@pytest.fixture
def site():
    with Site() as made:
        yield made


@pytest.fixture
def other_site():
    with Site() as made:
        yield made


@pytest.fixture
def dead_port():
    """Held, so that nothing else can listen there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def allow(monkeypatch):
    return lambda setting: monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", setting)
