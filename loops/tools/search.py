from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.db import in_thread
from loops.outbound.client import fetch
from loops.outbound.errors import OutboundError
from loops.outbound.pages import readable
from loops.outbound.search import search
from loops.teams.redaction import redact, secrets_of
from loops.tools.catalogue import tool
from loops.tools.context import ToolContext

MAX_PAGE_CHARACTERS = 50_000
GIVE_UP = "Do not repeat the same call. Finalize and say what could not be reached."


@asynccontextmanager
async def _on_the_web(context: ToolContext) -> AsyncIterator[list[str]]:
    """Gives the secrets to keep out of the result."""
    if not context.team.web_enabled:
        raise ToolError("SEARCH_DISABLED", "This team has switched the web off.", "Answer without the web.")
    secrets = await in_thread(secrets_of, context.team)
    try:
        yield secrets
    except OutboundError as fault:
        if fault.code == "URL_INVALID":
            raise ToolError("SEARCH_URL_INVALID", fault.message, "Give a whole URL that starts with http.") from None
        raise ToolError("SEARCH_FAILED", redact(fault.message, secrets), GIVE_UP) from None


@tool(Effect.READ, _("Search the web with the team's search provider."))
async def search_search(context: ToolContext, query: str, max_results: int = 8) -> dict[str, Any]:
    """Search the web. Gives titles, URLs and snippets. If you already have a URL, use search_visit instead."""
    team = context.team
    async with _on_the_web(context) as secrets:
        if not team.search_provider:
            raise ToolError("SEARCH_UNAVAILABLE", "This team has no search provider.", "Use search_visit on a URL.")
        if not query.strip():
            raise ToolError("SEARCH_QUERY_EMPTY", "The query is blank.", "Give some words to search for.")
        hits = await search(
            team.search_provider, query, url=team.search_url, api_key=team.search_key, limit=max_results
        )
    results = redact([asdict(hit) for hit in hits], secrets)
    return {"provider": team.search_provider, "query": query, "result_count": len(hits), "results": results}


@tool(Effect.READ, _("Read a web page, or JSON, at a URL."))
async def search_visit(
    context: ToolContext, url: Annotated[str, Field(description="The whole URL, with http.")], max_chars: int = 4000
) -> dict[str, Any]:
    """Open a URL and read its text. Use it whenever the task names a URL."""
    async with _on_the_web(context) as secrets:
        fetched = await fetch(url.strip())
        page = await readable(fetched)
    text = redact(page.text, secrets)
    limit = min(max_chars, MAX_PAGE_CHARACTERS) if max_chars > 0 else MAX_PAGE_CHARACTERS
    if fetched.status >= 400:
        raise ToolError("SEARCH_FAILED", f"The page answered HTTP {fetched.status}: {text[:1000]}", GIVE_UP)
    return {
        "url": redact(fetched.url, secrets),
        "title": redact(page.title, secrets),
        "text": text[:limit],
        "total_chars": len(text),
        "truncated": fetched.truncated or len(text) > limit,
    }
