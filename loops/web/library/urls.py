from django.urls import path

from loops.web.library import characters, lorebooks, picker, shelf

urlpatterns = [
    path("library", shelf.library),
    path("library/choices", picker.search),
    path("library/import", shelf.import_files),
    path("chats/<int:chat_id>/export", shelf.chat_file),
    path("characters/new", characters.new),
    path("characters/<int:character_id>", characters.edit),
    path("characters/<int:character_id>/avatar", characters.avatar),
    path("characters/<int:character_id>/avatar/import", characters.change_avatar),
    path("characters/<int:character_id>/lorebooks", characters.link_book),
    path("characters/<int:character_id>/book", characters.embed_book),
    path("characters/<int:character_id>/override", characters.override),
    path("characters/<int:character_id>/delete", characters.delete),
    path("characters/<int:character_id>/export", characters.export),
    path("lorebooks/new", lorebooks.new),
    path("lorebooks/<int:book_id>", lorebooks.edit),
    path("lorebooks/<int:book_id>/characters", lorebooks.link_character),
    path("lorebooks/<int:book_id>/delete", lorebooks.delete),
    path("lorebooks/<int:book_id>/export", lorebooks.export),
    path("lorebooks/<int:book_id>/entries/new", lorebooks.entry),
    path("lorebooks/<int:book_id>/entries/<int:entry_id>", lorebooks.entry),
    path("lorebooks/<int:book_id>/entries/<int:entry_id>/switch", lorebooks.switch_entry),
    path("lorebooks/<int:book_id>/entries/<int:entry_id>/delete", lorebooks.delete_entry),
]
