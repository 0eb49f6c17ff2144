from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.text import fold
from loops.tools.catalogue import tool
from loops.tools.context import ToolContext
from loops.tools.previews import preview

MAX_FLOORS = 50


@tool(Effect.READ, _("Read up to 50 messages of the chat by their numbers."))
async def chat_read_range(
    context: ToolContext,
    start: Annotated[int, Field(description="First floor, from 0. Negative counts from the end.")],
    end: Annotated[int, Field(description="Last floor, included. -1 is the newest.")],
) -> list[dict[str, Any]]:
    """Read messages of this chat by floor number, at most 50 at a time."""
    length = context.scene.floor_count
    first, last = (each + length if each < 0 else each for each in (start, end))
    if first > last and first < length:
        raise ToolError("CHAT_RANGE_INVALID", "start comes after end.", f"The floors are 0 to {length - 1}.")
    first, last = max(first, 0), min(last, length - 1)
    if last - first >= MAX_FLOORS:
        hint = f"Ask for at most {MAX_FLOORS}, such as {first} to {first + MAX_FLOORS - 1}."
        raise ToolError("CHAT_RANGE_TOO_LARGE", f"That is {last - first + 1} floors.", hint)
    floors = await context.scene.read(first, last) if first <= last else []
    return [{"floor": each.number, "role": each.role, "content": each.text} for each in floors]


@tool(Effect.READ, _("Search the whole chat for a word or phrase."))
def chat_search(
    context: ToolContext, query: Annotated[str, Field(description="A word or exact phrase.")], limit: int = 10
) -> list[dict[str, Any]]:
    """Find the messages of this chat that contain a text, oldest first. It does not search the web."""
    if not (needle := fold(query.strip())):
        raise ToolError("CHAT_QUERY_EMPTY", "The query is blank.", "Give a word to look for.")
    floors = context.scene.search(needle, min(max(limit, 1), MAX_FLOORS))
    return [{"floor": each.number, "role": each.role, "content_preview": preview(each.text, needle)} for each in floors]
