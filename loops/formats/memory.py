"""Luker's memory graph file.

A node's `text` is its `fields` laid out for reading. Keep `fields` and `foreign` (plain JSON) to export without
loss; a node whose `text` was changed, or that has no `fields`, is written with the text as its summary.
`seq_to` counts assistant replies from 1; it is not a floor.
"""

from typing import Any, ClassVar

import orjson
from pydantic import BaseModel, ConfigDict, Field

from loops.errors import TooLarge
from loops.formats.documents import Json, as_object, bad_field, build, dump
from loops.formats.limits import MAX_ENTRIES
from loops.formats.lore_entry import Count
from loops.i18n import gettext as _

_PROSE_FIELDS = ("title", "name", "summary", "state", "traits", "constraint", "key_sentences", "aliases")
_NODE_KEYS = {"type": "type", "title": "title", "seq_to": "seqTo", "archived": "archived", "pinned": "pinned"}
_COUNTERS = ("seqCounter", "appliedSeqTo", "loggedSeqTo")


class MemoryNode(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str  # any text that is unique in the graph; Luker's are n_1, n_2 …
    type: str = "event"
    title: str = ""
    text: str = ""
    seq_to: Count = 0
    pinned: bool = False  # always injected: in Luker, the events that no summary has absorbed
    archived: bool = False  # left out of searches and prompts
    fields: Json = Field(default_factory=dict)
    foreign: Json = Field(default_factory=dict)


class MemoryEdge(BaseModel):
    source: str
    target: str
    type: str = "related"


class MemoryGraph(BaseModel):
    kind: ClassVar[str] = "memory"

    name: str = ""
    nodes: list[MemoryNode] = []
    edges: list[MemoryEdge] = []
    foreign: Json = {}
    warnings: list[str] = Field(default=[], exclude=True)

    @property
    def count(self) -> int:
        return len(self.nodes)


def is_memory_graph(document: Json) -> bool:
    return "nodes" in document and ("nodeSeq" in document or ("edges" in document and type(document["nodes"]) is dict))


def read_memory_graph(document: Json, name: str) -> MemoryGraph:
    raw_nodes = as_object(document["nodes"], "nodes")
    if len(raw_nodes) > MAX_ENTRIES:
        raise TooLarge(_("The memory graph has more than %(limit)d nodes.") % {"limit": MAX_ENTRIES})
    nodes = {key: node for key, raw in raw_nodes.items() if (node := _node(key, raw))}
    raw_edges = document.get("edges") or []
    if not isinstance(raw_edges, list):
        raise bad_field("edges", raw_edges)
    edges = {}
    for index, each in enumerate(raw_edges):
        raw = as_object(each, f"edges.{index}")
        source, target, kind = str(raw.get("from")), str(raw.get("to")), str(raw.get("type") or "related")
        if source != target and source in nodes and target in nodes:
            edges[source, target, kind] = MemoryEdge(source=source, target=target, type=kind)

    warnings = []
    if dropped := len(raw_nodes) - len(nodes):
        warnings.append(_("Thread nodes and nodes that are not semantic were left out: %(n)d.") % {"n": dropped})
    if dropped := len(raw_edges) - len(edges):
        warnings.append(_("Repeated links, and links with no other end, were left out: %(n)d.") % {"n": dropped})
    rest = {
        key: value
        for key, value in document.items()
        if key not in ("nodes", "edges", "nodeSeq", *_COUNTERS) and not key.startswith("lastRecall")
    }
    return MemoryGraph(name=name, nodes=[*nodes.values()], edges=[*edges.values()], foreign=rest, warnings=warnings)


def _node(key: str, raw: Any) -> MemoryNode | None:
    path = f"nodes.{key}"
    rest = as_object(raw, path)
    if (rest.pop("level", None) or "semantic") != "semantic" or rest.get("type") == "thread":
        return None
    rest.pop("id", None)
    fields = as_object(rest.pop("fields", None), f"{path}.fields")
    values = {field: rest.pop(name, None) for field, name in _NODE_KEYS.items()}
    node = build(
        MemoryNode,
        values | {"id": key, "fields": fields, "foreign": rest},
        lambda field: f"{path}.{_NODE_KEYS[field]}",
    )
    node.title = node.title or _plain(fields.get("title") or fields.get("name"))
    node.text = _text(node.title, fields)
    if values["pinned"] is None:
        node.pinned = node.type == "event" and not node.archived and not rest.get("parentId")
    return node


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return orjson.dumps(value).decode() if isinstance(value, dict) else "" if value is None else str(value)


def _text(title: str, fields: Json) -> str:
    parts = {key: _plain(fields[key]) for key in (*_PROSE_FIELDS, *fields) if key in fields}
    return "\n".join(
        text if key in _PROSE_FIELDS else f"{key}: {text}"
        for key, text in parts.items()
        if text and not (key in ("title", "name") and text == title)
    )


def write_memory_graph(graph: MemoryGraph) -> bytes:
    nodes = {
        node.id: {"parentId": "", "childrenIds": [], "semanticDepth": 0, "semanticRollup": False}
        | node.foreign
        | {name: getattr(node, field) for field, name in _NODE_KEYS.items()}
        | {
            "id": node.id,
            "level": "semantic",
            "fields": node.fields if _text(node.title, node.fields) == node.text else {"summary": node.text},
        }
        for node in graph.nodes
    }
    # Luker numbers its next node from `nodeSeq`, so it must pass every id in use.
    numbers = [int(key[2:]) for key in nodes if key.startswith("n_") and key[2:].isdecimal() and len(key) < 18]
    latest = max((node.seq_to for node in graph.nodes), default=0)
    edges = [{"from": edge.source, "to": edge.target, "type": edge.type} for edge in graph.edges]
    counters = {"nodeSeq": max(numbers, default=0)} | dict.fromkeys(_COUNTERS, latest)
    return dump(graph.foreign | {"nodes": nodes, "edges": edges} | counters)
