"""The notes panel, a fragment of the chat's right pane."""

from typing import Any

from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render

from loops.chat import notes
from loops.errors import NotFound, Refusal
from loops.models import Chat, Role
from loops.web.pages import PageRequest, page


def _panel(request: PageRequest, chat: Chat, status: int = 200, **editing: Any) -> HttpResponse:
    rows = notes.notes_of(chat.pk).values("id", "text", floor=F("message__floor"))
    return render(
        request, "story/notes.html", {"chat": chat, "notes": rows, "limit": notes.MAX_NOTES, **editing}, status=status
    )


@page()
def panel(request: PageRequest, chat_id: int) -> HttpResponse:
    return _panel(request, request.actor.find(Chat, chat_id))


@page("GET", "POST")
def edit(request: PageRequest, chat_id: int, note_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    request.actor.require(Role.EDITOR)
    if request.method == "GET":
        return _panel(request, chat, editing=note_id)
    typed = request.POST.get("text", "")
    try:
        notes.edit_note(request.actor, chat, note_id, typed)
    except NotFound:
        raise
    except Refusal as refusal:
        return _panel(request, chat, 422, editing=note_id, typed=typed, problem=refusal.message)
    return _panel(request, chat)


@page("POST")
def delete(request: PageRequest, chat_id: int, note_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    notes.delete_note(request.actor, chat, note_id)
    return _panel(request, chat)
