"""The list of chats, a chat's page, and what is done to a chat as a whole."""

from django.contrib import messages
from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.chat import chats
from loops.chat.chats import ChatFields
from loops.chat.turn import settings_for
from loops.lore.shelf import prepare_ahead
from loops.models import Chat, Message, Role, Task
from loops.teams.connections import find_endpoint
from loops.validation import checked
from loops.web.chat.composer import completions
from loops.web.chat.forms import ChatForm
from loops.web.chat.transcript import PARTS, Transcript
from loops.web.declared import editor
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on

PAGE_SIZE = 25


@page()
def chat_list(request: PageRequest) -> HttpResponse:
    found, query, whose = request.actor.all(Chat), request.GET.get("q", "").strip()[:200], request.GET.get("whose", "")
    for word in query.split()[:10]:
        found = found.filter(Q(title__icontains=word) | Q(character__name__icontains=word))
    found = found.filter({"mine": Q(author=request.actor.user), "shared": Q(shared=True)}.get(whose, Q()))
    shown = page_of(request, found.order_by("-updated_at").values_list("pk", flat=True), PAGE_SIZE)
    last = Message.objects.filter(chat=OuterRef("pk")).order_by("-floor").values(start=Left("text", 160))[:1]
    rows = (
        Chat.objects.filter(pk__in=list(shown))
        .annotate(last=Subquery(last), live_tasks=Count("tasks", filter=Q(tasks__status__in=Task.LIVE)))
        .values(
            *("pk", "title", "shared", "length", "updated_at", "closed_at", "last", "live_tasks"),
            *("author__username", "character_id", "character__name", "character__avatar"),
        )
        .order_by("-updated_at")
    )
    return render(request, "chat/list.html", {"page": shown, "chats": rows, "query": query, "whose": whose})


@page("POST", role=Role.EDITOR)
def new_chat(request: PageRequest) -> HttpResponse:
    given = {name: value for name in ("character", "profile") if (value := request.POST.get(name))}
    persona = chats.usual_persona(request.actor) if "character" in given else {}
    chat = chats.create_chat(request.actor, checked(ChatFields, given | persona))
    if text := request.POST.get("text"):
        request.session["prefill"] = {str(chat.pk): text}
    return go_to(request, f"/chats/{chat.pk}")


@page()
def chat_page(request: PageRequest, chat_id: int) -> HttpResponse:
    transcript = Transcript(request.actor, chat_id)
    chat, can_edit = transcript.chat, request.actor.can_edit
    prefilled = str(chat.pk) in request.session.get("prefill", {})
    connection = settings_for(chat, transcript.version).connection if chat.loop_enabled else chat.reply_connection_id
    endpoint = find_endpoint(chat.team, connection)
    if can_edit:
        prepare_ahead(chat)
    context = {
        "chat": chat,
        "transcript": transcript,
        "can_edit": can_edit,
        "floors": transcript.page(),
        "parts": {name: transcript.part(name)[1] for name in PARTS},
        "text": request.session.pop("prefill")[str(chat.pk)] if prefilled else "",
        "story_first": (chat.character_id or chat.length) and not transcript.newest,
        "connected": bool(endpoint),
        "demo": endpoint and endpoint.wire == "demo",
        "completions": completions(request.actor) if can_edit else [],
    }
    return render(request, "chat/page.html", context)


@page("GET", "POST")
def chat_settings(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    request.actor.require(Role.EDITOR)
    form = ChatForm(request.actor, chat, posted(request))
    if form.is_valid():
        with shown_on(form):
            chats.change_chat(request.actor, chat, form.chat_fields(), form.seen)
            messages.success(request, _("The chat's settings are saved."))
            return go_to(request, f"/chats/{chat.pk}")
    return editor(request, "chat/settings.html", form, chat=chat)


@page("POST")
def share(request: PageRequest, chat_id: int) -> HttpResponse:
    fields = ChatFields(shared=request.POST.get("shared") == "yes")
    chats.change_chat(request.actor, request.actor.find(Chat, chat_id), fields)
    return _state(request, chat_id)


@page("POST")
def close(request: PageRequest, chat_id: int) -> HttpResponse:
    chats.close_chat(request.actor, request.actor.find(Chat, chat_id))
    return _state(request, chat_id)


def _state(request: PageRequest, chat_id: int) -> HttpResponse:
    return HttpResponse(Transcript(request.actor, chat_id).part("state")[1])


@page("POST")
def delete(request: PageRequest, chat_id: int) -> HttpResponse:
    chats.delete_chat(request.actor, request.actor.find(Chat, chat_id))
    messages.success(request, _("The chat is deleted."))
    return go_to(request, "/chats")
