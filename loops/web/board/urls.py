from django.urls import path

from loops.web.board import board, editing, inbox, prompts, task, usage
from loops.web.board.sockets import BoardSocket, TaskSocket, TeamSocket

urlpatterns = [
    path("crontab", board.board),
    path("tasks/new", editing.new),
    path("tasks/new/preview", editing.preview),
    path("tasks/<slug:task_id>", task.task_page),
    path("tasks/<slug:task_id>/edit", editing.edit),
    path("tasks/<slug:task_id>/preview", editing.preview),
    path("tasks/<slug:task_id>/turn-cap", board.edit_cap, {"cap": "max_turns"}),
    path("tasks/<slug:task_id>/credit-cap", board.edit_cap, {"cap": "max_credits"}),
    path("tasks/<slug:task_id>/pause", board.set_paused, {"paused": True}),
    path("tasks/<slug:task_id>/resume", board.set_paused, {"paused": False}),
    path("tasks/<slug:task_id>/run", board.run_now),
    path("tasks/<slug:task_id>/delete", board.delete),
    path("tasks/<slug:task_id>/again", board.start_again),
    path("usage", usage.usage),
    path("usage.csv", usage.usage_csv),
    path("inbox", inbox.inbox),
    path("settings/prompts", prompts.prompts),
    path("settings/prompts/new", prompts.edit_prompt),
    path("settings/prompts/<int:prompt_id>", prompts.edit_prompt),
    path("settings/prompts/<int:prompt_id>/delete", prompts.delete_prompt),
]
sockets = [
    path("ws/team", TeamSocket.as_asgi()),
    path("ws/board", BoardSocket.as_asgi()),
    path("ws/tasks/<slug:task_id>", TaskSocket.as_asgi()),
]
