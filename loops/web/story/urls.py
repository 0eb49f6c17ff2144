from django.urls import path

from loops.web.story import memory, nodes, notes

urlpatterns = [
    path("chats/<int:chat_id>/notes", notes.panel),
    path("chats/<int:chat_id>/notes/<int:note_id>", notes.edit),
    path("chats/<int:chat_id>/notes/<int:note_id>/delete", notes.delete),
    path("chats/<int:chat_id>/memory", memory.overview),
    path("chats/<int:chat_id>/memory/extraction", memory.extraction),
    path("chats/<int:chat_id>/memory/extract", memory.extract_now),
    path("chats/<int:chat_id>/memory/import", memory.import_graph),
    path("chats/<int:chat_id>/memory/export", memory.export_graph),
    path("chats/<int:chat_id>/memory/clear", memory.clear),
    path("chats/<int:chat_id>/memory/new", nodes.create),
    path("chats/<int:chat_id>/memory/<int:node_id>", nodes.edit),
    path("chats/<int:chat_id>/memory/<int:node_id>/delete", nodes.delete),
    path("chats/<int:chat_id>/memory/<int:node_id>/links", nodes.link),
    path("chats/<int:chat_id>/memory/<int:node_id>/links/<int:other_id>/delete", nodes.unlink),
]
