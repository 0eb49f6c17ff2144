"""Finding one's way in a long chat: its search, the messages around one, and what sets its story."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from loops.library.lorebooks import with_sizes
from loops.lore.shelf import enabled_for
from loops.memory.graph import nodes_of
from loops.models import Chat, Lorebook
from loops.text import fold
from loops.tools.previews import preview
from loops.web.chat.transcript import Transcript
from loops.web.pages import PageRequest, page

MOST_FOUND, MOST_BOOKS, LEAD_IN = 50, 30, 2


def _found(chat: Chat, query: str) -> dict[str, object]:
    """Newest first. `#12` is that message."""
    if not (needle := fold(query := query.strip()[:200])):
        return {}
    number = needle[1:] if needle.startswith("#") and len(needle) < 10 else ""
    matches = chat.messages.filter(Q(floor=int(number)) if number.isdecimal() else Q(folded__contains=needle))
    rows = list(matches.order_by("-floor").values_list("floor", "speaker", "text")[: MOST_FOUND + 1])
    found = [(floor, speaker, preview(text, needle, 140)) for floor, speaker, text in rows[:MOST_FOUND]]
    return {"query": query, "found": found, "more": len(rows) > MOST_FOUND}


@page()
def search(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id)
    return render(request, "chat/found.html", {"chat": chat} | _found(chat, request.GET.get("q", "")))


@page()
def around(request: PageRequest, chat_id: int, floor: int) -> HttpResponse:
    """A still page of the chat's past. With `?back` it ends before the floor, and with `?on` it starts there."""
    transcript = Transcript(request.actor, chat_id)
    chat, paging = transcript.chat, "back" in request.GET or "on" in request.GET
    floor = min(floor, chat.length)
    if "back" in request.GET:
        floors = transcript.page(floor, still=True)
    else:
        floors = transcript.page_from(floor if paging else floor - LEAD_IN)
    context = {
        "chat": chat,
        "transcript": transcript,
        "can_edit": request.actor.can_edit,
        "floors": floors,
        "sought": None if paging else floor,
        "earlier": floors[0].message.floor if floors else 0,
        "later": floors[-1].message.floor + 1 if floors else chat.length,
    }
    return render(request, "chat/past.html", context | _found(chat, request.GET.get("q", "")))


@page()
def story(request: PageRequest, chat_id: int) -> HttpResponse:
    chat = request.actor.find(Chat, chat_id, "character", "author")
    books = request.actor.all(Lorebook).filter(Q(everywhere=True) | Q(pk__in=enabled_for(chat)))
    context = {
        "chat": chat,
        "books": with_sizes(books.only("name")).order_by("name")[:MOST_BOOKS],
        "memories": nodes_of(chat.pk).count(),
    }
    return render(request, "chat/story.html", context)
