"""What is done to a chat's messages: paging back, editing, deleting, swiping, and asking for another reply."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.chat import sending
from loops.db import in_thread
from loops.engine.waiting import until_ended
from loops.errors import NotFound, Refusal
from loops.later import Later
from loops.models import Chat, Message, Role, Run
from loops.web.chat.transcript import Transcript
from loops.web.pages import PageRequest, page, shown_on

HOLD_SECONDS = 25


class MessageForm(forms.Form):
    text = forms.CharField(strip=False, required=False)


def _find(chat: Chat, message_id: int) -> Message:
    if not (message := chat.messages.filter(pk=message_id).first()):
        raise NotFound(_("No such message was found."))
    return message


def _redrawn(request: PageRequest, chat_id: int, message_id: int) -> HttpResponse:
    transcript = Transcript(request.actor, chat_id)
    if floors := transcript.floors(pk=message_id):
        return HttpResponse(transcript.render("floors", floors=floors, out_of_band=True))
    return HttpResponse(transcript.render("gone", id=f"message-{message_id}"))


@page()
def earlier(request: PageRequest, chat_id: int, message_id: int, floor: int) -> HttpResponse:
    """The page before a message. Floors move when one is deleted, so `floor` serves only if the message is gone."""
    transcript = Transcript(request.actor, chat_id)
    now_at = transcript.chat.messages.filter(pk=message_id).values_list("floor", flat=True).first()
    floors = transcript.page(min(floor, transcript.chat.length) if now_at is None else now_at)
    return HttpResponse(transcript.render("earlier", floors=floors) + transcript.render("socket", again=True))


@page("GET", "POST")
def edit(request: PageRequest, chat_id: int, message_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    request.actor.require(Role.EDITOR)
    message = _find(chat, message_id)
    form = MessageForm(request.POST) if request.method == "POST" else MessageForm(initial={"text": message.shown})
    if form.is_valid():
        with shown_on(form):
            sending.edit_message(request.actor, chat, form.cleaned_data["text"], pk=message_id)
            return _redrawn(request, chat_id, message_id)
    return render(request, "chat/edit.html", {"form": form, "message": message}, status=422 if form.is_bound else 200)


@page("POST")
def delete(request: PageRequest, chat_id: int, message_id: int) -> HttpResponse:
    sending.delete_message(request.actor, request.actor.find(Chat, chat_id), pk=message_id)
    return _redrawn(request, chat_id, message_id)


@page("POST")
def swipe(request: PageRequest, chat_id: int, message_id: int, number: int) -> HttpResponse:
    sending.choose_swipe(request.actor, request.actor.find(Chat, chat_id), number, pk=message_id)
    return _redrawn(request, chat_id, message_id)


@page("POST")
def generate(request: PageRequest, chat_id: int) -> HttpResponse:
    chat, kind = request.actor.find(Chat, chat_id), request.POST.get("type", "")
    request.actor.require(Role.EDITOR)
    if kind not in sending.GENERATION_TYPES:
        raise Refusal(_("Use one of %(expected)s.") % {"expected": ", ".join(sending.GENERATION_TYPES)})
    run = sending.generate(request.actor, chat, kind, research_again=bool(request.POST.get("research_again")))
    if kind == "impersonate":
        return render(request, "chat/suggestion.html", {"run": run})
    return HttpResponse(status=204)


@page()
def suggestion(request: PageRequest, run_id: int) -> HttpResponse:
    """What an impersonation wrote, for the chat box. It is asked for again until the run has ended."""

    async def once_written() -> HttpResponse:
        run = await until_ended(run_id, HOLD_SECONDS)
        return await in_thread(render, request, "chat/suggestion.html", {"run": run})

    request.actor.find(Run, run_id)
    return Later(once_written)
