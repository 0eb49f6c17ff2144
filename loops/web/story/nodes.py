"""The editor of one memory node and its links."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from loops.memory import graph
from loops.memory.graph import MAX_TITLE, MAX_TYPE, NodeFields
from loops.models import Chat, MemoryNode, Role
from loops.validation import checked
from loops.web.declared import GuardedForm, switch
from loops.web.pages import PageRequest, go_to, page, posted, shown_on
from loops.web.story.memory import back
from loops.web.story.picture import draw

SUGGESTED_TITLES = 200


def _switch(label: Any, help_text: Any) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False, widget=switch())


class NodeForm(GuardedForm):
    title = forms.CharField(
        label=_("Title"), help_text=_("A message that names the title recalls this memory."), max_length=MAX_TITLE
    )
    text = forms.CharField(label=_("Text"), required=False, widget=forms.Textarea({"rows": 6}))
    type = forms.CharField(label=_("Type"), max_length=MAX_TYPE, widget=forms.TextInput({"list": "memory-types"}))
    pinned = _switch(_("Pinned"), _("In every prompt, as far as the budget for memory goes."))
    archived = _switch(_("Archived"), _("Kept, but left out of prompts and searches."))


class LinkForm(forms.Form):
    prefix = "link"
    target = forms.CharField(label=_("Link to (title or number)"), widget=forms.TextInput({"list": "memory-titles"}))
    type = forms.CharField(label=_("Kind of link"), initial="related", required=False, max_length=MAX_TYPE)


def _to_node(request: PageRequest, chat: Chat, node_id: int) -> HttpResponse:
    return go_to(request, f"/chats/{chat.pk}/memory/{node_id}")


def _editor(
    request: PageRequest, chat: Chat, node: MemoryNode, form: NodeForm | None = None, link_form: LinkForm | None = None
) -> HttpResponse:
    nodes = graph.nodes_of(chat.pk).only("title", "type", "pinned", "archived")
    linked = graph.neighbours(node.pk, nodes)
    context = {
        "chat": chat,
        "node": node,
        "form": form or NodeForm(None, graph.fields_of(node)),
        "link_form": link_form or LinkForm(),
        "linked": linked,
        "picture": draw([node, *(other for other, _type in linked)], columns=3) if linked else None,
        "titles": nodes.exclude(pk=node.pk).values_list("title", flat=True)[:SUGGESTED_TITLES],
    }
    return render(request, "story/node.html", context, status=422 if form or link_form else 200)


@page("GET", "POST")
def create(request: PageRequest, chat_id: int) -> HttpResponse:
    chat, form = request.actor.find(Chat, chat_id), NodeForm(posted(request), graph.fields_of(MemoryNode()))
    request.actor.require(Role.EDITOR)
    if form.is_valid():
        with shown_on(form):
            node = graph.create_node(request.actor, chat, checked(NodeFields, form.cleaned_data))
            messages.success(request, _("The memory was added."))
            return _to_node(request, chat, node.pk)
    return render(request, "story/node.html", {"chat": chat, "form": form}, status=422 if form.errors else 200)


@page("GET", "POST")
def edit(request: PageRequest, chat_id: int, node_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    node = graph.find_node(chat, node_id)
    if request.method == "GET":
        return _editor(request, chat, node)
    request.actor.require(Role.EDITOR)
    if (form := NodeForm(request.POST, graph.fields_of(node))).is_valid():
        with shown_on(form):
            graph.change_node(request.actor, chat, node_id, checked(NodeFields, form.cleaned_data), form.seen)
            messages.success(request, _("The memory was saved."))
            return _to_node(request, chat, node_id)
    return _editor(request, chat, node, form)


@page("POST")
def delete(request: PageRequest, chat_id: int, node_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    graph.delete_node(request.actor, chat, node_id)
    messages.success(request, _("The memory was deleted."))
    return back(request, chat)


@page("POST")
def link(request: PageRequest, chat_id: int, node_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    node = graph.find_node(chat, node_id)
    request.actor.require(Role.EDITOR)
    if (form := LinkForm(request.POST)).is_valid():
        with shown_on(form):
            target = graph.find_named(chat, form.cleaned_data["target"])
            graph.link(request.actor, chat, node_id, target.pk, form.cleaned_data["type"])
            return _to_node(request, chat, node_id)
    return _editor(request, chat, node, link_form=form)


@page("POST")
def unlink(request: PageRequest, chat_id: int, node_id: int, other_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    graph.unlink(request.actor, chat, node_id, other_id)
    return _to_node(request, chat, node_id)
