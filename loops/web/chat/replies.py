"""What is done to a chat's messages: paging back, editing, deleting, swiping, and asking for another reply."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.chat import editing, sending
from loops.db import in_thread, writing
from loops.engine.waiting import until_ended
from loops.errors import Refusal
from loops.later import Later
from loops.models import Chat, Role, Run
from loops.web.chat.transcript import Transcript
from loops.web.declared import GuardedForm, editor, switch
from loops.web.pages import PageRequest, page, posted, shown_on

HOLD_SECONDS = 25


class MessageForm(GuardedForm):
    text = forms.CharField(strip=False, required=False)
    hidden = forms.BooleanField(
        label=gettext_lazy("Hide it from the model"),
        help_text=gettext_lazy("It stays in the chat, but no prompt includes it. The agent can still look it up."),
        required=False,
        widget=switch(),
    )


def _redrawn(request: PageRequest, chat_id: int, message_id: int) -> HttpResponse:
    transcript = Transcript(request.actor, chat_id)
    still = "/at/" in (request.htmx.current_url_abs_path or "")
    if floors := transcript.floors(pk=message_id, still=still):
        return HttpResponse(transcript.render("floors", floors=floors, out_of_band=True, still=still))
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
    message = editing.find_message(chat, pk=message_id)
    form = MessageForm(posted(request), editing.fields_of(message))
    if form.is_valid():
        with shown_on(form):
            editing.change_message(request.actor, chat, form.changes, form.seen, pk=message_id)
            return _redrawn(request, chat_id, message_id)
    return editor(request, "chat/edit.html", form, message=message)


@page("POST")
def delete(request: PageRequest, chat_id: int, message_id: int) -> HttpResponse:
    editing.delete_message(request.actor, request.actor.find(Chat, chat_id), pk=message_id)
    return _redrawn(request, chat_id, message_id)


@page("POST")
def swipe(request: PageRequest, chat_id: int, message_id: int, number: int) -> HttpResponse:
    editing.change_message(request.actor, request.actor.find(Chat, chat_id), {"swipe": number}, pk=message_id)
    return _redrawn(request, chat_id, message_id)


@page("POST")
def generate(request: PageRequest, chat_id: int) -> HttpResponse:
    chat, kind = request.actor.find(Chat, chat_id), request.POST.get("type", "")
    request.actor.require(Role.EDITOR)
    if kind not in sending.GENERATION_TYPES:
        raise Refusal(_("Use one of %(expected)s.") % {"expected": ", ".join(sending.GENERATION_TYPES)})
    with writing():
        if request.POST.get("retry"):
            editing.withdraw_failure(request.actor, chat)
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
