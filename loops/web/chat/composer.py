"""The chat box: what it completes, the preview of a `/loop` line, and sending."""

from typing import Any

from django.contrib import messages
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import retarget

from loops.access import Actor
from loops.chat import sending
from loops.chat.chats import ChatFields, create_chat
from loops.db import writing
from loops.errors import Refusal
from loops.models import Chat, Notifier, Role, SavedPrompt
from loops.scheduling.flags import FLAGS
from loops.scheduling.line import LineError, split_command
from loops.scheduling.plans import likely_daily_cost, plan
from loops.web.pages import PageRequest, go_to, page

MOST_COMPLETIONS = 500


def completions(actor: Actor) -> list[tuple[str, str, str, Any]]:
    """The kind, the word, its placeholder and its help."""
    saved = actor.all(SavedPrompt).order_by("name").values_list("name", Left("text", 80))[:MOST_COMPLETIONS]
    notifiers = actor.all(Notifier).order_by("name").values_list("name", flat=True)[:MOST_COMPLETIONS]
    return [
        *(("command", f"/{name}", "", summary) for name, summary in sending.COMMANDS.items()),
        *(("prompt", f"/{name}", "", start) for name, start in saved),
        *(("flag", flag.name, flag.value, flag.help) for flag in FLAGS),
        *(("notifier", f'"{name}"' if " " in name else name, "", "") for name in notifiers),
    ]


def _is_loop(text: str) -> bool:
    return (split_command(text) or ("", ""))[0] == "loop"


def _typed(request: PageRequest, chat_id: int) -> tuple[Chat, str]:
    chat = request.actor.find(Chat, chat_id)
    request.actor.require(Role.EDITOR)
    return chat, request.POST.get("text", "")


def _mistake(request: PageRequest, error: Refusal, text: str, status: int = 200) -> HttpResponse:
    return render(request, "chat/preview.html", {"error": error, "text": text, "fill": "#box"}, status=status)


@page("POST")
def preview(request: PageRequest, chat_id: int) -> HttpResponse:
    chat, text = _typed(request, chat_id)
    if not _is_loop(text):
        return HttpResponse()
    try:
        planned = plan(request.actor, text, chat)
    except Refusal as error:
        return _mistake(request, error, text)
    context = {"plan": planned, "daily_cost": likely_daily_cost(planned.line, chat), "shares": not chat.shared}
    return render(request, "chat/preview.html", context)


@page("POST")
def send(request: PageRequest, chat_id: int) -> HttpResponse:
    chat, text = _typed(request, chat_id)
    where = request.POST.get("where")
    try:
        if where == "new":
            return _send_in_new_chat(request, chat, text)
        if where != "here" and _would_share_messages(request.actor, chat, text):
            return retarget(render(request, "chat/share_first.html", {"chat": chat}, status=409), "#dialog")
        sent = sending.send(request.actor, chat, text)
    except LineError as error:
        return retarget(_mistake(request, error, text, 422), "#preview")
    except Refusal as refusal:
        return render(request, "chat/notices.html", {"refusal": refusal}, status=422)
    if sent.goes_to:
        return go_to(request, sent.goes_to)
    return render(request, "chat/notices.html", {"notices": sent.notices})


def _would_share_messages(actor: Actor, chat: Chat, text: str) -> bool:
    if chat.shared or not chat.length or not _is_loop(text):
        return False
    return bool(plan(actor, text, chat).line.prompt or actor.team.task_list.strip())


def _send_in_new_chat(request: PageRequest, old: Chat, text: str) -> HttpResponse:
    with writing():
        chat = create_chat(request.actor, ChatFields(profile=old.profile_id))
        sent = sending.send(request.actor, chat, text)
    for notice in sent.notices:
        messages.info(request, notice)
    return go_to(request, f"/chats/{chat.pk}")
