from django.urls import path

from loops.web.trace import views
from loops.web.trace.socket import RunsSocket, TraceSocket

urlpatterns = [
    path("runs", views.runs),
    path("runs/<int:run_id>", views.run_page),
    path("runs/<int:run_id>/panel", views.panel),
    path("runs/<int:run_id>/raw", views.raw),
    path("runs/<int:run_id>/trace.jsonl", views.download),
    path("runs/<int:run_id>/stop", views.stop),
]
sockets = [path("ws/runs", RunsSocket.as_asgi()), path("ws/runs/<int:run_id>", TraceSocket.as_asgi())]
