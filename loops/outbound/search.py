"""Web search through DuckDuckGo, a SearXNG server or Brave."""

import asyncio
import html
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from yarl import URL

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.addresses import parse_url
from loops.outbound.client import Fetched, fetch
from loops.outbound.errors import OutboundError
from loops.text import clean, shorten

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
MAX_HITS = 20


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


async def search(provider: str, query: str, *, url: str = "", api_key: str = "", limit: int = 8) -> list[Hit]:
    if not (query := " ".join(clean(query).split())):
        raise OutboundError("SEARCH_QUERY_EMPTY", _("The search query is empty."))
    limit = max(1, min(limit, MAX_HITS))
    match provider:
        case "duckduckgo":
            hits = await asyncio.to_thread(_duckduckgo, query, limit)
        case "searxng":
            hits = await _searxng(query, url)
        case "brave":
            hits = await _brave(query, limit, api_key.strip())
        case _:
            raise _unavailable(_("There is no search provider called “%(name)s”.") % {"name": provider})
    return hits[:limit]


def _duckduckgo(query: str, limit: int) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException, TimeoutException

    try:
        # Without `backend`, the query would also go to several other engines. "wt-wt" is no region.
        found = DDGS(timeout=10).text(query, backend="duckduckgo", max_results=limit, region="wt-wt")
    except TimeoutException:
        raise _failed(_("DuckDuckGo did not answer in time. Try again later.")) from None
    except DDGSException as error:
        if "No results" not in str(error):
            raise _failed(_("DuckDuckGo could not be reached.")) from None
        message = _(
            "DuckDuckGo gave no results: either nothing matches, or it is blocking this server. "
            "Try other words. If every search ends like this, switch the team to SearXNG or Brave."
        )
        raise _failed(message) from None
    return _hits(found, "href", "body")


async def _searxng(query: str, url: str) -> list[Hit]:
    try:
        base = parse_url(url)
    except Refusal:
        raise _unavailable(_("SearXNG needs its server's URL. Set it in the team's search settings.")) from None
    endpoint = base.with_path(base.path.rstrip("/").removesuffix("/search") + "/search")
    fetched, answer = await _ask(endpoint, {"q": query, "format": "json"}, {})
    if fetched.status == 403:
        raise _unavailable(_("SearXNG refuses to answer in JSON. Add json to search.formats in its settings.yml."))
    if fetched.status == 429:
        raise _failed(_("SearXNG's limiter blocked the search. Turn it off, or add this server to its pass_ip list."))
    if fetched.status != 200:
        raise _unexpected("SearXNG", fetched.status, answer.get("error"))
    if not isinstance(answer.get("results"), list):
        raise _unavailable(_("The search URL does not answer like SearXNG. Check it in the team's search settings."))
    if not answer["results"] and (engines := answer.get("unresponsive_engines")):
        message = _("SearXNG found nothing, but some of its engines failed: %(engines)s")
        raise _failed(message % {"engines": shorten(orjson.dumps(engines).decode(), 300)})
    return _hits(answer["results"], "url", "content")


async def _brave(query: str, limit: int, api_key: str) -> list[Hit]:
    if not api_key:
        raise _unavailable(_("Brave needs an API key. Set it in the team's search settings."))
    if len(query) > 400 or len(query.split()) > 50:
        raise _failed(_("Brave takes at most 400 characters and 50 words. Shorten the query."))
    parameters = {"q": query, "count": str(limit), "text_decorations": "false"}
    for last_try in (False, True):
        fetched, answer = await _ask(URL(BRAVE_URL), parameters, {"X-Subscription-Token": api_key})
        error = _object(answer.get("error"))
        # The first window is the shortest. Some keys allow one search a second, and a round's run together.
        wait = fetched.headers.get("x-ratelimit-reset", "").partition(",")[0].strip()
        if last_try or error.get("code") != "RATE_LIMITED" or wait not in ("0", "1", "2"):
            break
        await asyncio.sleep(int(wait))
    if error.get("code") == "SUBSCRIPTION_TOKEN_INVALID" or fetched.status in (401, 403):
        raise _unavailable(_("Brave does not accept the API key. Replace it in the team's search settings."))
    if error.get("code") == "QUOTA_LIMITED" or fetched.status == 402:
        raise _unavailable(_("The Brave key's quota is spent. Raise the plan's limit, or wait until it renews."))
    if fetched.status == 429:
        raise _failed(_("Brave got too many searches at once. Search again in a moment, one query at a time."))
    if fetched.status != 200 or not answer:
        raise _unexpected("Brave", fetched.status, str(error.get("detail", "")).replace(api_key, "…"))
    return _hits(_object(answer.get("web")).get("results"), "url", "description")


async def _ask(url: URL, parameters: dict[str, str], headers: Mapping[str, str]) -> tuple[Fetched, dict[str, Any]]:
    fetched = await fetch(str(url.with_query(parameters)), headers={"Accept": "application/json", **headers})
    try:
        return fetched, _object(await asyncio.to_thread(orjson.loads, fetched.text))
    except orjson.JSONDecodeError:
        return fetched, {}


def _hits(found: Any, url_key: str, snippet_key: str) -> list[Hit]:
    def text(value: Any, limit: int) -> str:
        return shorten(clean(" ".join(html.unescape(str(value or "")).split())), limit)

    return [
        Hit(text(each.get("title"), 300), clean(str(each[url_key])), text(each.get(snippet_key), 1000))
        for each in (found if isinstance(found, list) else [])
        if _object(each).get(url_key)
    ]


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _unexpected(provider: str, status: int, detail: Any) -> OutboundError:
    message = _("%(provider)s answered with status %(status)d and no results. %(detail)s")
    values = {"provider": provider, "status": status, "detail": shorten(clean(str(detail or "")), 200)}
    return _failed((message % values).strip())


def _unavailable(message: str) -> OutboundError:
    """Searching again will not help: the settings need mending."""
    return OutboundError("SEARCH_UNAVAILABLE", message)


def _failed(message: str) -> OutboundError:
    return OutboundError("SEARCH_FAILED", message)
