"""The library's front page: the drop zone, and the lists of characters and lorebooks."""

from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.db import in_thread
from loops.errors import Refusal
from loops.later import Later
from loops.library.exporting import export_chat
from loops.library.importing import Upload
from loops.library.lorebooks import with_sizes
from loops.models import Avatar, Character, Chat, Lorebook, Role
from loops.text import fold
from loops.web.library.picker import Picker
from loops.web.pages import PageRequest, page

_ADDRESSES = {
    "character": "/characters/{}",
    "lorebook": "/lorebooks/{}",
    "profile": "/profiles/{}",
    "chat": "/chats/{}",
    "memory": "/chats/{}/memory",
}


@page()
def library(request: PageRequest) -> HttpResponse:
    return render(request, "library/shelf.html", _shelf(request))


def _shelf(request: PageRequest) -> dict[str, Any]:
    books, query = request.GET.get("show") == "lorebooks", request.GET.get("q", "").strip()
    rows: Any = request.actor.all(Lorebook) if books else request.actor.all(Character)
    # SQLite ignores case in ASCII only, so names are compared here.
    needle, names = fold(query), sorted((fold(name), pk) for pk, name in rows.values_list("pk", "name"))
    shown = Paginator([pk for name, pk in names if needle in name], 48).get_page(request.GET.get("page"))
    if books:
        owner = Character.objects.filter(book=OuterRef("pk")).values("name")[:1]
        rows = with_sizes(rows.only("name", "everywhere", "updated_at")).annotate(owner=Subquery(owner))
    else:
        pictured = Exists(Avatar.objects.filter(character=OuterRef("pk")))
        rows = rows.only("name", "card", "book_id", "override_id").annotate(pictured=pictured)
    found = rows.in_bulk(shown.object_list)
    return {
        "books": books,
        "query": query,
        "page": shown,
        "rows": [found[pk] for pk in shown if pk in found],
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "most_bytes": settings.MAX_IMPORT_BYTES,
    }


@page("POST", role=Role.EDITOR)
def import_files(request: PageRequest) -> HttpResponse:
    chat = request.actor.find(Chat, request.POST["chat"]) if request.POST.get("chat") else None
    if not (uploads := [Upload(file.name or "", file) for file in request.FILES.getlist("file")]):
        raise Refusal(_("Choose a file to import."))

    async def work() -> HttpResponse:
        results: list[dict[str, Any]] = [{"file": upload.name} for upload in uploads]
        for upload, result in sorted(zip(uploads, results, strict=True), key=lambda pair: _turn(pair[0].name)):
            try:
                made = await upload.imported(request.actor, chat)
                result |= {"made": made, "url": _ADDRESSES[made.kind].format(made.id)}
            except Refusal as refusal:
                result["refusal"] = refusal
        return await in_thread(_report, request, results)

    return Later(work)


def _turn(name: str) -> int:
    """Chats name cards, and both name lorebooks. Any order links them, but this one needs no warning on the way."""
    return {"json": 0, "jsonl": 2}.get(name.rpartition(".")[2].lower(), 1)


def _report(request: PageRequest, results: list[dict[str, Any]]) -> HttpResponse:
    for each in results:
        if "made" in each and each["made"].kind == "chat":
            each["character"] = request.actor.find(Chat, each["made"].id, "character").character
    context = {"results": results, "chats": Picker(request.actor, "chats").alone("chat", _("Chat"))}
    status = 200 if any("made" in each for each in results) else 422
    if not request.htmx:
        return render(request, "library/shelf.html", context | _shelf(request), status=status)
    response = render(request, "library/imported.html", context, status=status)
    response["HX-Trigger"] = "imported"
    return response


@page()
def chat_file(request: PageRequest, chat_id: int) -> HttpResponseBase:
    return export_chat(request.actor.find(Chat, chat_id))
