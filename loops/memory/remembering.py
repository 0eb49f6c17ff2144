"""Reading a chat's memory graph for a run: what a search finds, and what the prompt holds."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Count, F, Max, QuerySet

from loops.chat.scene import Scene
from loops.kept import Kept
from loops.memory.recall import Folded, Lexicon, rank
from loops.models import MemoryNode
from loops.statements import Select
from loops.text import estimate_tokens

BUDGET_SHARE = 0.15  # memory's part of the context budget
MAX_PINNED, MAX_RECALLED = 100, 8
_BATCH = 200
_MOST_MENDED = 200  # past so many edits and deletions, a new lexicon is quicker


@dataclass(frozen=True)
class Index:
    """The folded words of every node, oldest first. Whether a node stands is asked of the database each time."""

    revision: int = -1
    rows: dict[int, Folded | None] = field(default_factory=dict)  # None: archived
    lexicon: Lexicon = field(default_factory=Lexicon)  # handed on to the next revision

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def newest_first(self) -> list[Folded]:
        return [row for row in reversed(self.rows.values()) if row]


_KEPT: Kept[int, Index] = Kept(200_000)
_REFRESHING = threading.Lock()


@Select
def _size_and_revision(chat_id: int) -> QuerySet[Any]:
    graph = MemoryNode.objects.filter(chat_id=chat_id).values("chat_id")
    return graph.annotate(size=Count("*"), newest=Max("revision")).values_list("size", "newest")


def index_of(chat_id: int) -> Index:
    """One query while nothing has changed; otherwise only the nodes written since are read."""
    count, revision = _size_and_revision.first(chat_id) or (0, 0)
    if not count:
        return Index()
    if (known := _KEPT.get(chat_id)) and count == len(known) and revision <= known.revision:
        return known
    with _REFRESHING:
        return _KEPT.put(chat_id, _refreshed(_KEPT.get(chat_id) or Index(), chat_id, count, revision))


def _refreshed(known: Index, chat_id: int, count: int, revision: int) -> Index:
    nodes, written = MemoryNode.objects.filter(chat_id=chat_id), dict[int, Folded | None]()
    newer = nodes.filter(revision__gt=known.revision).values_list("pk", "folded", "archived")
    for pk, folded, archived in sorted(newer):
        title, _, text = folded.partition("\n")
        written[pk] = None if archived else (pk, title, text)
    rows = known.rows | written
    gone = rows.keys() - set(nodes.values_list("pk", flat=True)) if len(rows) != count else set()
    for pk in gone:
        del rows[pk]
    outdated = [row for pk in gone.union(written) if (row := known.rows.get(pk))]
    if len(outdated) > _MOST_MENDED:
        lexicon = Lexicon(filter(None, rows.values()))
    else:
        lexicon = known.lexicon
        for row in outdated:
            lexicon.remove(row)
        for row in filter(None, map(rows.get, written)):
            lexicon.add(row)
    return Index(max(revision, known.revision), rows, lexicon)


def nodes_in(scene: Scene) -> QuerySet[MemoryNode]:
    """The nodes that this run may see, each with its `floor`."""
    nodes = MemoryNode.standing(scene.chat_id or 0, scene.length if scene.stored else None)
    nodes = nodes.defer("folded", "foreign").annotate(floor=F("message__floor"))
    return nodes.filter(created_at__lte=scene.as_of) if scene.as_of else nodes


def _first(nodes: QuerySet[MemoryNode], ids: Sequence[int], limit: int) -> list[MemoryNode]:
    found: list[MemoryNode] = []
    start, size = 0, limit
    while start < len(ids) and len(found) < limit:
        batch = ids[start : start + size]
        standing = nodes.in_bulk(batch)
        found += [standing[pk] for pk in batch if pk in standing]
        start, size = start + size, _BATCH
    return found[:limit]


def search(scene: Scene, query: str, limit: int) -> list[MemoryNode]:
    """Best first, without those that the prompt holds."""
    rows, injected = index_of(scene.chat_id or 0).newest_first, set(scene.injected_memory)
    return _first(nodes_in(scene), [pk for pk in rank(query, rows, len(rows)) if pk not in injected], limit)


def as_line(node: MemoryNode) -> str:
    return "- " + ": ".join(part for part in (node.title, node.text) if part)


def to_inject(scene: Scene, index: Index, messages: Sequence[str], budget: int) -> list[MemoryNode]:
    """Oldest first. Pinned nodes take up to two thirds of the budget, then recalled ones, then the other pinned."""
    nodes = nodes_in(scene).filter(archived=False).only("title", "text")
    pinned = list(nodes.filter(pinned=True).order_by("-pk")[:MAX_PINNED])
    recalled = _first(nodes, index.lexicon.recall(messages, _BATCH), MAX_RECALLED)
    chosen: dict[int, MemoryNode] = {}
    spent = 0
    for candidates, ceiling in ((pinned, budget * 2 // 3), (recalled, budget), (pinned, budget)):
        for node in candidates:
            if node.pk not in chosen and spent + (tokens := estimate_tokens(as_line(node))) <= ceiling:
                chosen[node.pk] = node
                spent += tokens
    return [chosen[pk] for pk in sorted(chosen)]
