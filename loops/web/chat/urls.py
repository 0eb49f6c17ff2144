from django.urls import include, path

from loops.web.chat import composer, reading, replies, views
from loops.web.chat.socket import ChatSocket

of_a_message = [
    path("earlier/<int:floor>", replies.earlier),
    path("edit", replies.edit),
    path("delete", replies.delete),
    path("swipes/<int:number>", replies.swipe),
]
urlpatterns = [
    path("chats", views.chat_list),
    path("chats/new", views.new_chat),
    path("chats/<int:chat_id>", views.chat_page),
    path("chats/<int:chat_id>/settings", views.chat_settings),
    path("chats/<int:chat_id>/search", reading.search),
    path("chats/<int:chat_id>/story", reading.story),
    path("chats/<int:chat_id>/at/<int:floor>", reading.around),
    path("chats/<int:chat_id>/share", views.share),
    path("chats/<int:chat_id>/close", views.close),
    path("chats/<int:chat_id>/delete", views.delete),
    path("chats/<int:chat_id>/preview", composer.preview),
    path("chats/<int:chat_id>/send", composer.send),
    path("chats/<int:chat_id>/generate", replies.generate),
    path("chats/<int:chat_id>/messages/<int:message_id>/", include(of_a_message)),
    path("runs/<int:run_id>/suggestion", replies.suggestion),
]
sockets = [path("ws/chats/<int:chat_id>", ChatSocket.as_asgi())]
