from django.urls import path

from loops.models import HttpService, McpServer
from loops.web.reach import notifiers, runs, services, switching

urlpatterns = [
    path("settings/services", services.overview),
    path("settings/services/http/new", services.new_http_service),
    path("settings/services/http/<int:pk>", services.http_service),
    path("settings/services/http/<int:pk>/test", services.try_http_service),
    path("settings/services/http/<int:pk>/switch", switching.switch, {"model": HttpService}),
    path("settings/services/http/<int:pk>/delete", services.delete, {"model": HttpService}),
    path("settings/services/mcp/new", services.new_mcp_server),
    path("settings/services/mcp/<int:pk>", services.mcp_server),
    path("settings/services/mcp/<int:pk>/refresh", services.refresh_tools),
    path("settings/services/mcp/<int:pk>/switch", switching.switch, {"model": McpServer}),
    path("settings/services/mcp/<int:pk>/delete", services.delete, {"model": McpServer}),
    path("settings/notifiers", notifiers.overview),
    path("settings/notifiers/new", notifiers.edit),
    path("settings/notifiers/<int:pk>", notifiers.edit),
    path("settings/notifiers/<int:pk>/test", notifiers.send_test),
    path("settings/notifiers/<int:pk>/delete", notifiers.delete),
    path("approvals/<int:pk>/approve", runs.answer, {"approved": True}),
    path("approvals/<int:pk>/deny", runs.answer, {"approved": False}),
    path("tasks/<slug:pk>/webhook", runs.task_webhook),
    path("hooks/<slug:secret>", runs.hook),
]
