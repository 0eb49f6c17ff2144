"""Every change to a chat's memory graph, by a person or by a run."""

import time
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.chat import floors
from loops.db import writing
from loops.errors import NotFound
from loops.library.revisions import require_unchanged
from loops.models import Chat, Memory, MemoryLink, MemoryNode, Message, Role
from loops.text import fold
from loops.validation import FieldRefusal

MAX_TITLE, MAX_TYPE, MAX_TEXT, MAX_LINKS = 200, 50, 20_000, 200
OneLine = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
NodeId = Annotated[int, Field(ge=0, lt=2**63)]


class NodeFields(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: OneLine = Field(min_length=1, max_length=MAX_TITLE)
    text: str = Field("", max_length=MAX_TEXT)
    type: OneLine = Field("event", min_length=1, max_length=MAX_TYPE)
    pinned: bool = False
    archived: bool = False
    links: list[NodeId] = Field([], max_length=MAX_LINKS, description="The nodes that this one points to.")


def nodes_of(chat_id: int, containing: str = "") -> QuerySet[MemoryNode]:
    """Newest first, each with its `floor`."""
    nodes = MemoryNode.standing(chat_id).annotate(floor=F("message__floor")).order_by("-pk")
    return nodes.filter(folded__contains=fold(containing)) if containing else nodes


def find_node(chat: Chat, node_id: int) -> MemoryNode:
    if not (node := nodes_of(chat.pk).filter(pk=node_id).first()):
        raise NotFound(_("No such memory was found in this chat."))
    return node


def neighbours(node_id: int, among: QuerySet[MemoryNode], limit: int = MAX_LINKS) -> list[tuple[MemoryNode, str]]:
    """The nodes linked to this one in either direction, each with the link's type."""
    links = MemoryLink.objects.filter(Q(source_id=node_id) | Q(target_id=node_id)).order_by("pk")[:limit]
    ends = [(link.target_id if link.source_id == node_id else link.source_id, link.type) for link in links]
    standing = among.in_bulk([pk for pk, _type in ends])
    return [(standing[pk], type) for pk, type in dict.fromkeys(ends) if pk in standing]


def _stamp(chat_id: int, nodes: Iterable[MemoryNode]) -> None:
    """Writers take turns on the chat, so a reader that has seen one revision has seen all before it."""
    floors.locked(chat_id)
    memory, _made = Memory.objects.get_or_create(chat_id=chat_id)
    # Never behind the clock, so that a restored database cannot repeat a revision that a process has cached.
    memory.revision = max(memory.revision + 1, time.time_ns() // 1000)
    memory.save(update_fields=["revision"])
    for node in nodes:
        node.chat_id, node.revision = chat_id, memory.revision
        node.title = " ".join(node.title.split())[:MAX_TITLE]
        node.folded = f"{fold(node.title)}\n{fold(node.text)}"


def add_nodes(chat_id: int, nodes: Sequence[MemoryNode]) -> None:
    """Inside `writing()`."""
    _stamp(chat_id, nodes)
    MemoryNode.objects.bulk_create(nodes, batch_size=1000)


def add_links(links: Iterable[tuple[int, int, str]]) -> None:
    rows = [MemoryLink(source_id=a, target_id=b, type=type[:MAX_TYPE]) for a, b, type in links if a != b]
    MemoryLink.objects.bulk_create(rows, batch_size=1000, ignore_conflicts=True)


def _known(chat_id: int, ids: Iterable[int]) -> set[int]:
    return set(MemoryNode.objects.filter(chat_id=chat_id, pk__in=ids).values_list("pk", flat=True))


def _require_known(chat: Chat, ids: Sequence[int]) -> None:
    if unknown := set(ids) - _known(chat.pk, ids):
        raise FieldRefusal({"links": _("This chat has no memory number %(id)s.") % {"id": min(unknown)}})


def create_node(actor: Actor, chat: Chat, fields: NodeFields) -> MemoryNode:
    """What a person writes belongs to no floor, so no swipe or deletion takes it away."""
    actor.require(Role.EDITOR)
    node = MemoryNode(**fields.model_dump(exclude={"links"}))
    with writing():
        add_nodes(chat.pk, [node])
        _require_known(chat, fields.links)
        add_links((node.pk, target, "related") for target in fields.links)
    return find_node(chat, node.pk)


def fields_of(node: MemoryNode) -> dict[str, Any]:
    return {name: getattr(node, name) for name in NodeFields.model_fields if name != "links"}


def change_node(actor: Actor, chat: Chat, node_id: int, fields: BaseModel, seen: str | None = None) -> MemoryNode:
    """`fields` is `NodeFields`, or a part of it. Only those that were given change."""
    actor.require(Role.EDITOR)
    given = fields.model_dump(exclude_unset=True)
    with writing():
        floors.locked(chat.pk)
        node = find_node(chat, node_id)
        require_unchanged(fields_of(node), seen)
        if (links := given.pop("links", None)) is not None:
            _require_known(chat, links)
            node.outgoing.exclude(target_id__in=links).delete()
            kept = set(node.outgoing.values_list("target_id", flat=True))
            add_links((node.pk, target, "related") for target in links if target not in kept)
        for name, value in given.items():
            setattr(node, name, value)
        _stamp(chat.pk, [node])
        node.save()
    return node


def delete_node(actor: Actor, chat: Chat, node_id: int) -> None:
    actor.require(Role.EDITOR)
    with writing():
        floors.locked(chat.pk)
        find_node(chat, node_id).delete()


def clear(actor: Actor, chat: Chat) -> None:
    actor.require(Role.EDITOR)
    with writing():
        floors.locked(chat.pk)
        MemoryNode.objects.filter(chat=chat).only("pk").delete()


def find_named(chat: Chat, name: str) -> MemoryNode:
    """By title or by number, as a person types either."""
    nodes, name = nodes_of(chat.pk), " ".join(name.split())
    named = list(nodes.filter(folded__startswith=f"{fold(name)}\n")[:2])
    if not named and (number := name.removeprefix("#")).isdecimal() and len(number) < 18:
        named = list(nodes.filter(pk=number))
    if len(named) == 1:
        return named[0]
    if named:
        numbers = {"one": named[0].pk, "other": named[1].pk}
        problem = _("Several memories have this title. Give its number instead, such as #%(one)s or #%(other)s.")
        raise FieldRefusal({"target": problem % numbers})
    raise FieldRefusal({"target": _("No memory in this chat has this title or number.")})


def link(actor: Actor, chat: Chat, source_id: int, target_id: int, type: str = "") -> None:
    actor.require(Role.EDITOR)
    if source_id == target_id:
        raise FieldRefusal({"target": _("A memory cannot link to itself.")})
    with writing():
        floors.locked(chat.pk)
        add_links([(find_node(chat, source_id).pk, find_node(chat, target_id).pk, type.strip() or "related")])


def unlink(actor: Actor, chat: Chat, one_id: int, other_id: int) -> None:
    """Removes every link between the two, whichever way it points."""
    actor.require(Role.EDITOR)
    ends = [find_node(chat, one_id).pk, find_node(chat, other_id).pk]
    with writing():
        MemoryLink.objects.filter(source_id__in=ends, target_id__in=ends).delete()


def commit_memories(chat_id: int, message: Message | None, memories: Sequence[dict[str, Any]]) -> None:
    """Ties what `memory_add` gathered to the live swipe of `message`, or of the `source` that it was read from.

    A link is a node's id or its title. What the graph already holds word for word is not added again.
    """
    if not memories:
        return
    standing = nodes_of(chat_id)
    titles = {each["title"] for each in memories} | {str(end) for each in memories for end in each["links"]}
    namesakes = list(standing.filter(title__in=titles).order_by("pk").only("title", "text"))
    nodes = {(node.title, node.text): node for node in namesakes}
    for each in memories:
        values = {name: each[name] for name in ("title", "text", "type")}
        anchor = each.get("source", message)
        new = MemoryNode(message=anchor, swipe=anchor.swipe if anchor else 0, researched="source" not in each, **values)
        nodes.setdefault((new.title, new.text), new)
    add_nodes(chat_id, [node for node in nodes.values() if not node.pk])
    ids = [int(end) for end in titles if end.isdecimal() and len(end) < 18]
    ends = {node.title: node.pk for node in nodes.values()} | {str(pk): pk for pk in _known(chat_id, ids)}
    add_links(
        (nodes[each["title"], each["text"]].pk, ends[str(end)], "related")
        for each in memories
        for end in each["links"]
        if str(end) in ends
    )
