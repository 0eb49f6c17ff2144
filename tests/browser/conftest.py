"""Chromium for the browser tests.

Playwright's sync API leaves its event loop marked as running in this thread. That would stop every async test and
ORM call after it, so the mark is lifted except while a test holds `new_page`.
"""

import asyncio
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation",
    (event) => console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`))"""
# The browser and htmx each log any 4xx answer. `new_page` judges those by the answer itself.
LOGGED_4XX = r"the server responded with a status of 4\d\d|^Response Status Error Code 4\d\d"


@contextmanager
def running(loop):
    before = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(before)


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH (apt install chromium).")
    with running(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
    yield browser, loop
    with running(loop):
        browser.close()
        playwright.stop()


@pytest.fixture(scope="session")
def browser(chromium):
    return chromium[0]


@pytest.fixture
def new_page(chromium, monkeypatch):
    """Opens a page with its own cookies. Any console error that no pattern in `allow` matches fails the test."""
    browser, loop = chromium
    contexts, problems = [], []
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")

    def open_page(allow=(), **options):
        def note(text):
            if not any(re.search(pattern, text) for pattern in (LOGGED_4XX, *allow)):
                problems.append(text)

        def check(response):
            if response.status >= 400 and response.status not in (409, 422) and "x-refusal" not in response.headers:
                note(f"{response.status} {response.url}")

        context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, "locale": "en-US", **options})
        contexts.append(context)
        context.set_default_timeout(10_000)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", lambda message: message.type == "error" and note(message.text))
        context.on("weberror", lambda error: note(str(error.error)))
        context.on("response", check)
        return context.new_page()

    with running(loop):
        yield open_page
        for context in contexts:
            context.close()
    assert not problems, "The browser reported:\n" + "\n".join(problems)


@pytest.fixture
def outside_browser():
    """`with outside_browser():` for code that runs an event loop of its own, such as `async_to_sync`."""
    return lambda: running(None)


@pytest.fixture
def assert_accessible():
    from axe_playwright_python.sync_playwright import Axe

    def check(page):
        found = [
            f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
        assert not found, f"axe found on {page.url}:\n" + "\n".join(found)

    return check


@pytest.fixture
def signed_in(server, new_page, session_cookie):
    """`signed_in(api)`: a page of the live product, signed in as that member. `goto` takes a path."""

    def open_page(api, **options):
        name, value = session_cookie(api)
        page = new_page(base_url=server.url, **options)
        page.context.add_cookies([{"name": name, "value": value, "url": server.url}])
        return page

    return open_page
