import pytest
from ddgs.engines import ENGINES

from loops.outbound.client import OutboundError
from loops.outbound.search import Hit, search

HIT = Hit("Salt & sea", "https://example.org/salt", "How salt is made.")
OPTIONS = {"limit": 1}


@pytest.fixture(autouse=True)
def engine(site, monkeypatch):
    """All three providers are this one page."""
    page = site.page(name="search")
    monkeypatch.setattr("loops.outbound.search.BRAVE_URL", page.url)
    monkeypatch.setattr(ENGINES["text"]["duckduckgo"], "search_url", page.url)
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": ENGINES["text"]["duckduckgo"]})
    return page


@pytest.mark.parametrize("ending", ["", "/", "/search"])
async def test_searxng(site, engine, ending):
    engine.body = {
        "results": [{"title": "no address"}, *[{"title": HIT.title, "url": HIT.url, "content": HIT.snippet}] * 2]
    }
    assert await search("searxng", "salt & 塩", url=site.url + ending, **OPTIONS) == [HIT]
    wanted = {"q": "salt & 塩", "format": "json"}
    assert (engine.requests[0].path, engine.requests[0].query) == ("/search", wanted)


async def test_brave(engine):
    engine.body = {"web": {"results": [{"title": "Salt &amp; sea", "url": HIT.url, "description": HIT.snippet}]}}
    assert await search("brave", "salt", api_key="key", **OPTIONS) == [HIT]
    (request,) = engine.requests
    assert request.headers["X-Subscription-Token"] == "key"
    assert (request.query["q"], request.query["count"]) == ("salt", "1")
    engine.body = {"type": "search"}
    assert await search("brave", "salt", api_key="key") == []


async def test_duckduckgo(engine):
    engine.body = f'<div class="result__body"><h2>Salt &amp; sea</h2><a href="{HIT.url}">{HIT.snippet}</a></div>'
    assert await search("duckduckgo", "salt", **OPTIONS) == [HIT]
    assert engine.requests[0].query["q"] == "salt"


@pytest.mark.parametrize(
    ("provider", "status", "body", "advice"),
    [
        ("searxng", 403, "Forbidden", "search.formats"),
        ("searxng", 429, "Slow down", "limiter"),
        ("searxng", 400, {"error": "Invalid language"}, "Invalid language"),
        ("searxng", 200, "<p>A blog</p>", "does not answer like SearXNG"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["bing", "timeout"]]}, "bing"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, "API key"),
        ("brave", 429, {"error": {"code": "QUOTA_LIMITED"}}, "quota"),
        ("brave", 402, "", "quota"),
        ("brave", 429, {"error": {"code": "RATE_LIMITED"}}, "too many"),
        ("brave", 500, "Oops", "500"),
        ("duckduckgo", 202, "Are you a person?", "blocking"),
    ],
)
async def test_a_failure_says_what_to_do(site, engine, provider, status, body, advice):
    engine.status, engine.body = status, body
    with pytest.raises(OutboundError, match=advice):
        await search(provider, "salt", url=site.url, api_key="key")


async def test_a_short_rate_limit_is_waited_out_once(engine):
    engine.status, engine.body = 429, {"error": {"code": "RATE_LIMITED"}}
    engine.headers = {"X-RateLimit-Reset": "0, 86400"}
    with pytest.raises(OutboundError):
        await search("brave", "salt", api_key="key")
    assert len(engine.requests) == 2


@pytest.mark.parametrize(
    ("provider", "query", "options", "advice"),
    [
        ("duckduckgo", " \n", {}, "empty"),
        ("searxng", "salt", {}, "URL"),
        ("brave", "salt", {}, "API key"),
        ("brave", "salt " * 51, {"api_key": "key"}, "50 words"),
    ],
)
async def test_a_search_that_cannot_work_is_not_sent(engine, provider, query, options, advice):
    with pytest.raises(OutboundError, match=advice):
        await search(provider, query, **options)
    assert engine.requests == []
