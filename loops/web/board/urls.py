from django.urls import URLPattern, path

from loops.web.board.sockets import TeamSocket

urlpatterns: list[URLPattern] = []
sockets = [path("ws/team", TeamSocket.as_asgi())]
