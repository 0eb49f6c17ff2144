"""A chat's memory graph, from and to Luker's file. The file counts replies from 1 where qloop has floors."""

from bisect import bisect_right
from operator import attrgetter

from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.formats import memory as file
from loops.memory.graph import MAX_TYPE, add_links, add_nodes, nodes_of
from loops.models import Chat, Memory, MemoryLink, MemoryNode, Role
from loops.text import shorten


def import_graph(actor: Actor, chat: Chat, graph: file.MemoryGraph) -> int:
    """Adds the nodes that the chat does not have yet, and says how many. Each follows its reply, if that is here."""
    actor.require(Role.EDITOR)
    with writing():
        floors.locked(chat.pk)
        replies = list(chat.messages.filter(role="assistant").order_by("floor").values_list("pk", "swipe"))
        known = {
            (kept["id"], kept.get("title"), text): pk
            for pk, kept, text in MemoryNode.standing(chat.pk).values_list("pk", "foreign", "text")
            if "id" in kept
        }
        ids, new = {}, {}
        for node in sorted(graph.nodes, key=attrgetter("seq_to")):
            if pk := known.get((node.id, node.title, node.text)):
                ids[node.id] = pk
            else:
                new[node.id] = _row(node, *(replies[node.seq_to - 1] if 0 < node.seq_to <= len(replies) else (None, 0)))
        add_nodes(chat.pk, list(new.values()))
        ids |= {key: row.pk for key, row in new.items()}
        add_links((ids[edge.source], ids[edge.target], edge.type) for edge in graph.edges)
        Memory.objects.filter(chat=chat).update(foreign=graph.foreign)
    return len(new)


def _row(node: file.MemoryNode, message_id: int | None, swipe: int) -> MemoryNode:
    return MemoryNode(
        message_id=message_id,
        swipe=swipe,
        title=_title(node),
        text=node.text,
        type=node.type[:MAX_TYPE],
        pinned=node.pinned,
        archived=node.archived,
        foreign=node.model_dump(include={"id", "title", "seq_to", "fields", "foreign"}),
    )


def _title(node: file.MemoryNode) -> str:
    return node.title.strip() or shorten(" ".join(node.text[:200].split()), 60) or node.id


def export_graph(chat: Chat) -> bytes:
    """An imported node keeps its id, which other nodes name as their parent or child."""
    rows = list(nodes_of(chat.pk).defer("folded"))[::-1]
    replies = list(chat.messages.filter(role="assistant").order_by("floor").values_list("floor", flat=True))
    reserved = {row.foreign["id"]: row.pk for row in reversed(rows) if "id" in row.foreign}
    spare = (f"n_{number}" for number in range(1, 2 * len(rows) + 1) if f"n_{number}" not in reserved)
    nodes: dict[int, file.MemoryNode] = {}
    for row in rows:
        values = {"id": "", "seq_to": len(replies)} | row.foreign
        values |= {name: getattr(row, name) for name in ("title", "text", "type", "pinned", "archived")}
        if reserved.get(values["id"]) != row.pk:
            values["id"] = next(spare)
        if (floor := row.floor) is not None:  # type: ignore[attr-defined]
            values["seq_to"] = bisect_right(replies, floor)
        nodes[row.pk] = file.MemoryNode(**values)
    links = MemoryLink.objects.filter(source__chat=chat).order_by("pk").values_list("source_id", "target_id", "type")
    edges = [
        file.MemoryEdge(source=nodes[source].id, target=nodes[target].id, type=type)
        for source, target, type in links
        if source in nodes and target in nodes
    ]
    foreign = Memory.objects.filter(chat=chat).values_list("foreign", flat=True).first() or {}
    return file.write_memory_graph(file.MemoryGraph(nodes=list(nodes.values()), edges=edges, foreign=foreign))
