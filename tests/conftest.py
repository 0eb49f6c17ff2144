import os

import pytest
from django.conf import settings as django_settings
from django.db import connection
from django.test import Client
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if connection.vendor == "sqlite":
        items[:] = [item for item in items if not item.get_closest_marker("row_locks")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A developer may lack a browser or a server. CI may not."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def _server(django_db_setup, django_db_blocker):
    from tests.live import Server

    with django_db_blocker.unblock():
        server = Server()
    yield server
    server.close()


@pytest.fixture
def server(_server, transactional_db):
    """The product on loopback, with its engine running."""
    _server.start_engine()
    yield _server
    _server.stop_engine()


@pytest.fixture
def models():
    from tests.stand_ins.model import ModelServer

    with ModelServer() as started:
        yield started


@pytest.fixture
def web():
    """A stand-in site for pages to visit or watch, and to receive notifications."""
    from tests.stand_ins.site import Site

    with Site() as started:
        yield started


@pytest.fixture
def api(models, server):
    """The owner of a new team."""
    from tests.live import Api

    return Api(server, models)


@pytest.fixture
def session_cookie():
    """`session_cookie(api)`: the name and value of a cookie that signs that member in."""

    def make(api):
        client = Client()
        client.force_login(api.actor.user, "django.contrib.auth.backends.ModelBackend")
        return django_settings.SESSION_COOKIE_NAME, client.cookies[django_settings.SESSION_COOKIE_NAME].value

    return make


@pytest.fixture
def pages(server, session_cookie):
    """`pages(api)`: an HTTP client for the pages, signed in as that member, with a CSRF token."""
    import httpx

    clients = []

    def make(api):
        cookies = dict([session_cookie(api), ("csrftoken", "t" * 32)])
        headers = {"X-CSRFToken": "t" * 32}
        clients.append(httpx.Client(base_url=server.url, cookies=cookies, headers=headers, timeout=30, trust_env=False))
        return clients[-1]

    yield make
    for client in clients:
        client.close()
