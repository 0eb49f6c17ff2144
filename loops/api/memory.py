from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from loops.api.base import Request, Window, list_of, listed
from loops.api.chats import NoteOut, Started, Text
from loops.chat import notes
from loops.library.exporting import export_memory
from loops.memory import extracting, graph
from loops.memory.graph import NodeFields
from loops.models import Chat
from loops.validation import all_optional

router = Router(tags=["memory"])
NodePatch = all_optional(NodeFields, "NodePatch")


class NodeOut(Schema):
    id: int
    title: str
    text: str
    type: str
    pinned: bool
    archived: bool
    links: list[int]
    floor: int | None
    created_at: datetime


def _shown(node: Any) -> dict[str, Any]:
    fields = {name: getattr(node, name) for name in NodeOut.model_fields if name != "links"}
    return fields | {"links": sorted({link.target_id for link in node.outgoing.all()})}


@router.get("/chats/{int:chat_id}/memory", response=list_of(NodeOut))
def list_memory(request: Request, chat_id: int, window: Query[Window], q: str = "") -> Any:
    """Newest first. `q` keeps the nodes that contain it."""
    nodes = graph.nodes_of(request.auth.find(Chat, chat_id).pk, q)
    return listed(nodes.prefetch_related("outgoing"), window, _shown)


@router.post("/chats/{int:chat_id}/memory", response={201: NodeOut})
def create_node(request: Request, chat_id: int, body: NodeFields) -> Any:
    return Status(201, _shown(graph.create_node(request.auth, request.auth.find(Chat, chat_id), body)))


@router.get("/chats/{int:chat_id}/memory/{int:node_id}", response=NodeOut)
def read_node(request: Request, chat_id: int, node_id: int) -> Any:
    return _shown(graph.find_node(request.auth.find(Chat, chat_id), node_id))


@router.patch("/chats/{int:chat_id}/memory/{int:node_id}", response=NodeOut)
def update_node(request: Request, chat_id: int, node_id: int, body: NodePatch) -> Any:  # type: ignore[valid-type]
    return _shown(graph.change_node(request.auth, request.auth.find(Chat, chat_id), node_id, body))


@router.delete("/chats/{int:chat_id}/memory/{int:node_id}", response={204: None})
def delete_node(request: Request, chat_id: int, node_id: int) -> Any:
    graph.delete_node(request.auth, request.auth.find(Chat, chat_id), node_id)
    return Status(204, None)


@router.post("/chats/{int:chat_id}/memory/extract", response={201: Started})
def extract_now(request: Request, chat_id: int) -> Any:
    """Reads the floors that extraction has not read yet, without waiting for more."""
    return Status(201, {"run": extracting.extract_now(request.auth, request.auth.find(Chat, chat_id)).pk})


@router.get("/chats/{int:chat_id}/memory/export")
def export_graph(request: Request, chat_id: int) -> Any:
    return export_memory(request.auth.find(Chat, chat_id))


@router.patch("/chats/{int:chat_id}/notes/{int:note_id}", response=NoteOut)
def edit_note(request: Request, chat_id: int, note_id: int, body: Text) -> Any:
    note = notes.edit_note(request.auth, request.auth.find(Chat, chat_id), note_id, body.text)
    return {"id": note.pk, "text": note.text, "floor": note.message and note.message.floor}


@router.delete("/chats/{int:chat_id}/notes/{int:note_id}", response={204: None})
def delete_note(request: Request, chat_id: int, note_id: int) -> Any:
    notes.delete_note(request.auth, request.auth.find(Chat, chat_id), note_id)
    return Status(204, None)
