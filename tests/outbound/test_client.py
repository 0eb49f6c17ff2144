import gzip

import pytest

from loops.outbound.client import OutboundError, fetch, is_under

KEY = {"Authorization": "Bearer open-sesame"}
# The system's resolver reads this as 127.0.0.1, so it serves as a host name that needs no DNS.
NAME = "0x7f000001"


async def failure(url, **options):
    with pytest.raises(OutboundError) as error:
        await fetch(url, **options)
    return error.value


async def test_any_status_is_an_answer(site):
    page = site.page("Out of tea." * 100 + "\x00", 503, {"Content-Type": "text/plain"})
    fetched = await fetch(f" {page.url}#top ")
    assert (fetched.url, fetched.status, fetched.content_type) == (page.url, 503, "text/plain")
    assert fetched.text.endswith("Out of tea.\ufffd")
    assert not fetched.truncated


@pytest.mark.parametrize("host", ["127.0.0.1", NAME, "2130706433", "127.1", "0177.0.0.1", "[::ffff:127.0.0.1]"])
async def test_no_spelling_reaches_an_unlisted_address(site, allow, host):
    allow("")
    assert (await failure(f"http://{host}:{site.port}/")).code in ("ADDRESS_REFUSED", "URL_INVALID")
    assert site.requests == []


async def test_listing_a_name_opens_that_name_alone(site, allow):
    allow(NAME)
    page = site.page("Hello")
    assert (await fetch(page.url.replace("127.0.0.1", NAME))).text == "Hello"
    assert (await failure(page.url)).code == "ADDRESS_REFUSED"


async def test_a_redirect_to_an_unlisted_address_is_refused(site, other_site, allow):
    allow(f"127.0.0.1:{site.port}")
    error = await failure(site.page(status=302, headers={"Location": other_site.url}).url)
    assert error.code == "ADDRESS_REFUSED"
    assert "QLOOP_ALLOW_PRIVATE" in error.message
    assert other_site.requests == []


async def test_headers_and_body_follow_a_redirect_only_within_the_origin(site, other_site):
    back = site.page("Done")
    away = other_site.page(status=307, headers={"Location": back.url})
    near = site.page(status=307, headers={"Location": away.url}, name="near")
    await fetch(site.page(status=307, headers={"Location": "/near"}).url, method="POST", headers=KEY, body=b"private")
    seen = [(each.requests[0].headers["Authorization"], each.requests[0].body) for each in (near, away, back)]
    assert seen == [(KEY["Authorization"], "private"), (None, ""), (None, "")]


async def test_a_post_is_not_repeated_at_the_page_that_shows_its_result(site):
    result = site.page("Saved")
    await fetch(site.page(status=303, headers={"Location": result.url}).url, method="POST", body=b"x")
    assert result.requests[0].method == "GET"


@pytest.mark.parametrize(
    ("location", "code"),
    [("/ring", "TOO_MANY_REDIRECTS"), ("gopher://127.0.0.1", "URL_INVALID"), ("//[", "URL_INVALID")],
)
async def test_a_bad_redirect_is_an_error(site, location, code):
    assert (await failure(site.page(status=302, headers={"Location": location}, name="ring").url)).code == code


async def test_size_is_capped_after_unpacking(site):
    page = site.page(gzip.compress(b"a" * 20_000_000), headers={"Content-Encoding": "gzip"})
    fetched = await fetch(page.url, max_bytes=1000)
    assert (fetched.text, fetched.truncated) == ("a" * 1000, True)
    assert not (await fetch(site.page("a" * 1000).url, max_bytes=1000)).truncated


async def test_a_slow_a_dead_and_a_broken_server_are_told_apart(site, dead_port):
    assert (await failure(site.page(delay=30).url, seconds=0.05)).code == "TIMEOUT"
    assert "Connection refused" in (await failure(f"http://127.0.0.1:{dead_port}")).message
    assert "broke off" in (await failure(site.page("Half", headers={"Content-Length": 99}).url)).message


async def test_a_header_cannot_smuggle_another(site):
    error = await failure(site.page().url, headers={"X-Key": "open-sesame\r\nX-Other: 1"})
    assert (error.code, site.requests) == ("REQUEST_INVALID", [])
    assert "open-sesame" not in error.message


async def test_cookies_and_the_environments_proxy_are_ignored(site, other_site, monkeypatch):
    monkeypatch.setenv("http_proxy", other_site.url)
    page = site.page(headers={"Set-Cookie": "visitor=1"})
    for _ in range(2):
        await fetch(page.url.replace("127.0.0.1", NAME))
    assert [request.headers["Cookie"] for request in page.requests] == [None, None]
    assert other_site.requests == []


@pytest.mark.parametrize("path", ["/api", "/api/", "/api/a..b?up=../..", "/api/group%2Fapp", "/api/compare/a...b"])
def test_paths_below_a_base_are_under_it(path):
    assert is_under(f"https://CI.example:443{path}", "https://ci.example/api/")


@pytest.mark.parametrize(
    "url",
    [
        *(f"https://ci.example/api{path}" for path in ("2", "/../x", "/%2e%2e/x", "/..%2fx", "/%252e%252e/x")),
        *("https://ci.example/api/..;/x", "https://ci.example/api/..\\x", "http://ci.example/api"),
        *("https://ci.example:444/api", "https://ci.example.other.example/api", "https://ci.example@other.example/api"),
    ],
)
def test_lookalikes_are_not_under_a_base(url):
    assert not is_under(url, "https://ci.example/api")
