"""The memory graph of a chat."""

from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.memory import remembering
from loops.memory.graph import MAX_TITLE, MAX_TYPE, neighbours
from loops.models import MemoryNode
from loops.text import fold
from loops.tools.catalogue import tool
from loops.tools.context import ToolContext
from loops.tools.previews import preview

MAX_ADDED, MAX_ADDED_TEXT = 20, 2000
Title = Annotated[str, Field(description="The person, place, thing or event, in a few words.")]
Fact = Annotated[str, Field(description="The fact, in sentences that stand alone.")]
Kind = Annotated[str, Field(description="event, character_sheet or location_state.")]
Links = Annotated[list[str], Field(description="Ids or titles of related nodes.")]


def _head(node: Any) -> dict[str, Any]:
    return {"id": node.pk, "title": node.title, "type": node.type, "time": node.floor}


def _previews(nodes: list[MemoryNode], needle: str = "") -> dict[str, Any]:
    return {"nodes": [_head(node) | {"preview": preview(node.text, needle)} for node in nodes]}


@tool(Effect.READ, _("Search the chat's memory for what the prompt does not already hold."))
def memory_search(
    context: ToolContext, query: Annotated[str, Field(description="A name or a few words.")], limit: int = 5
) -> dict[str, Any]:
    """Search this chat's long-term memory, best match first. Nodes already in the prompt are left out."""
    if not (needle := fold(query.strip())):
        raise ToolError("MEMORY_QUERY_EMPTY", "The query is blank.", "Give a word, or call memory_list_recent.")
    return _previews(remembering.search(context.scene, query, min(max(limit, 1), 50)), needle)


@tool(Effect.READ, _("List the newest nodes of the chat's memory."))
def memory_list_recent(context: ToolContext, limit: int = 10) -> dict[str, Any]:
    """List the newest nodes of this chat's long-term memory that are not in the prompt. A node's time is a floor."""
    nodes = remembering.nodes_in(context.scene).filter(archived=False).exclude(pk__in=context.scene.injected_memory)
    return _previews(list(nodes.order_by("-pk")[: min(max(limit, 1), 100)]))


@tool(Effect.READ, _("Read one memory node, and see which others it is linked to."))
def memory_get(context: ToolContext, node_id: str) -> dict[str, Any]:
    """Read one whole memory node by its id, with the ids of the nodes linked to it."""
    if not (node_id := node_id.strip()):
        raise ToolError("MEMORY_ID_EMPTY", "The id is blank.", "Give an id from memory_search.")
    nodes = remembering.nodes_in(context.scene)
    if not (node := nodes.filter(pk=node_id).first() if node_id.isdecimal() and len(node_id) < 18 else None):
        raise ToolError("MEMORY_NOT_FOUND", f"This chat has no node {node_id!r}.", "Give an id from memory_search.")
    linked = [{"id": other.pk, "edgeType": type} for other, type in neighbours(node.pk, nodes)]
    return {"node": _head(node) | {"text": node.text, "archived": node.archived}, "neighbors": linked}


@tool(Effect.LOCAL, _("Add a lasting fact to the chat's memory."), default=False)
async def memory_add(
    context: ToolContext,
    title: Title,
    text: Fact,
    type: Kind = "event",
    links: Links = [],  # noqa: B006
) -> None:
    """Add one lasting fact to this chat's long-term memory. It is stored when the run ends."""
    title, text = " ".join(title.split()), text.strip()
    if not (title and text):
        raise ToolError("MEMORY_EMPTY", "The title or the text is blank.", "Give both.")
    if len(title) > MAX_TITLE or len(text) > MAX_ADDED_TEXT:
        limits = f"A title may have {MAX_TITLE} characters and a text {MAX_ADDED_TEXT}."
        raise ToolError("MEMORY_TOO_LONG", limits, "Shorten it, or split it into several nodes.")
    if len(context.pending.memories) >= MAX_ADDED:
        raise ToolError("MEMORY_FULL", f"One run may add {MAX_ADDED} nodes.", "Call finalize now.")
    node = {"title": title, "text": text, "type": type.strip()[:MAX_TYPE] or "event"}
    context.pending.memories.append(node | {"links": [each.strip() for each in links[:MAX_ADDED]]})
