"""A chat's memory as a whole: the list, the picture, extraction and files."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from loops.chat.chats import ChatFields, change_chat
from loops.db import in_thread
from loops.errors import Refusal
from loops.later import Later
from loops.library.exporting import export_memory
from loops.library.importing import Imported, Upload
from loops.memory import extracting, graph
from loops.models import Chat, Role
from loops.validation import checked
from loops.web.pages import PageRequest, go_to, page, page_of, shown_on
from loops.web.story.picture import MAX_NODES, draw


class ExtractionForm(forms.Form):
    extract_every = forms.IntegerField(
        label=gettext_lazy("Messages between extractions"),
        help_text=gettext_lazy("0 is off. Each extraction is a run, and costs credits."),
        min_value=0,
    )


def back(request: PageRequest, chat: Chat) -> HttpResponse:
    return go_to(request, f"/chats/{chat.pk}/memory")


def _overview(request: PageRequest, chat: Chat, form: ExtractionForm) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    nodes = graph.nodes_of(chat.pk, query).defer("folded", "foreign")
    if (only := request.GET.get("only")) in ("pinned", "archived"):
        nodes = nodes.filter(**{only: True})
    listed = page_of(request, nodes, MAX_NODES)
    context = {
        "chat": chat,
        "page": listed,
        "query": query,
        "only": only,
        "picture": draw(list(listed), columns=5),
        "form": form,
        "run": extracting.latest(chat.pk),
    }
    return render(request, "story/memory.html", context, status=422 if form.errors else 200)


@page()
def overview(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    return _overview(request, chat, ExtractionForm(initial={"extract_every": chat.extract_every}))


@page("GET", "POST")
def extraction(request: PageRequest, chat_id: int) -> HttpResponse:
    """A GET is the page asking after a running extraction."""
    chat, form = request.actor.find(Chat, chat_id), ExtractionForm(request.POST)
    if request.method == "GET":
        run = extracting.latest(chat.pk)
        return HttpResponse(status=204) if request.htmx and run and not run.ended else back(request, chat)
    request.actor.require(Role.EDITOR)
    if form.is_valid():
        with shown_on(form):
            change_chat(request.actor, chat, checked(ChatFields, form.cleaned_data))
            messages.success(request, _("Extraction is on.") if chat.extract_every else _("Extraction is off."))
            return back(request, chat)
    return _overview(request, chat, form)


@page("POST")
def extract_now(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    extracting.extract_now(request.actor, chat)
    return back(request, chat)


def _imported(request: PageRequest, chat: Chat, done: Imported) -> HttpResponse:
    if done.kind != "memory":
        messages.warning(
            request, _("“%(name)s” is not a memory graph, so it went to the library.") % {"name": done.name}
        )
    elif done.count:
        added = ngettext("%(count)s memory was added.", "%(count)s memories were added.", done.count)
        messages.success(request, added % {"count": done.count})
    else:
        messages.info(request, _("This chat already has everything in that file."))
    for warning in done.warnings:
        messages.warning(request, warning)
    response = back(request, chat)
    messages.get_messages(request).update(response)  # type: ignore[union-attr]  # the middleware ran before the import
    return response


@page("POST")
def import_graph(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    request.actor.require(Role.EDITOR)
    if not (upload := request.FILES.get("file")):
        raise Refusal(_("Choose a file first."))
    waiting = Upload(upload.name or "", upload)

    async def work() -> HttpResponse:
        return await in_thread(_imported, request, chat, await waiting.imported(request.actor, chat))

    return Later(work)


@page()
def export_graph(request: PageRequest, chat_id: int) -> HttpResponseBase:
    return export_memory(request.actor.find(Chat, chat_id))


@page("POST")
def clear(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    graph.clear(request.actor, chat)
    messages.success(request, _("This chat’s memory is now empty."))
    return back(request, chat)
