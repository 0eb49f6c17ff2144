from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from loops.formats.lore_entry import LoreEntry
from loops.library import characters, lorebooks, stored
from loops.library.exporting import export_lorebook
from loops.models import Character, Lorebook, Role
from loops.web.declared import editor
from loops.web.library.forms import BookForm, EntryForm
from loops.web.library.picker import Picker
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on


@page("POST")
def new(request: PageRequest) -> HttpResponse:
    return _back(request, lorebooks.create_book(request.actor, {"name": request.POST.get("name", "")}))


@page("GET", "POST")
def edit(request: PageRequest, book_id: int) -> HttpResponse:
    book = request.actor.find(Lorebook, book_id)
    form = BookForm(lorebooks.fields_of(book), posted(request))
    if form.is_valid():
        with shown_on(form):
            lorebooks.change_book(request.actor, book, form.changes, form.seen)
            messages.success(request, _("The lorebook is saved."))
            return _back(request, book)
    query = request.GET.get("q", "")
    shown = page_of(request, lorebooks.entries_in(book, query))
    cast = request.actor.all(Character).order_by("name").values_list("pk", "name")
    owner, linked = cast.filter(book=book).first(), cast.filter(lorebooks=book)
    users = [pk for pk, _name in filter(None, [owner, *linked])]
    others = Picker(request.actor, "characters", _("Choose a character…"), without=users)
    return editor(
        request,
        "library/lorebook.html",
        form,
        book=book,
        query=query,
        page=shown,
        place=_place(request),
        entries=[(row.pk, stored.entry_of(row)) for row in shown],
        owner=owner,
        linked=linked,
        others=others.alone("character", _("Character to link")),
    )


def _place(request: PageRequest) -> str:
    """The search and the page, which an entry's editor returns to."""
    place = urlencode({name: request.GET[name] for name in ("q", "page") if request.GET.get(name)})
    return place and f"?{place}"


def _back(request: PageRequest, book: Lorebook) -> HttpResponse:
    return go_to(request, f"/lorebooks/{book.pk}{_place(request)}")


@page("GET", "POST")
def entry(request: PageRequest, book_id: int, entry_id: int | None = None) -> HttpResponse:
    book = request.actor.find(Lorebook, book_id)
    if not (row := None if entry_id is None else lorebooks.find_entry(book, entry_id)):
        request.actor.require(Role.EDITOR)
    form = EntryForm(stored.entry_of(row) if row else LoreEntry(), row and row.data, posted(request))
    if form.is_valid():
        with shown_on(form):
            warnings = lorebooks.save_entry(request.actor, book, entry_id, form.changes, form.seen)
            if not (form.cleaned_data["keys"] or form.cleaned_data["constant"]):
                warnings.append(_("The entry has no key, so only the agent's searches will find it."))
            messages.success(request, _("The entry is saved."))
            for warning in warnings:
                messages.warning(request, warning)
            return (
                go_to(request, f"/lorebooks/{book.pk}/entries/new")
                if "another" in request.POST
                else _back(request, book)
            )
    return editor(request, "library/entry.html", form, book=book, row=row, place=_place(request))


@page("POST")
def switch_entry(request: PageRequest, book_id: int, entry_id: int) -> HttpResponse:
    book = request.actor.find(Lorebook, book_id)
    lorebooks.save_entry(request.actor, book, entry_id, {"disabled": "on" not in request.POST})
    return HttpResponse(status=204)


@page("POST")
def delete_entry(request: PageRequest, book_id: int, entry_id: int) -> HttpResponse:
    book = request.actor.find(Lorebook, book_id)
    lorebooks.delete_entry(request.actor, book, entry_id)
    messages.success(request, _("The entry is deleted."))
    return _back(request, book)


@page("POST")
def link_character(request: PageRequest, book_id: int) -> HttpResponse:
    book = request.actor.find(Lorebook, book_id)
    character = request.actor.find(Character, request.POST.get("character"))
    characters.link_book(request.actor, character, book, linked="remove" not in request.POST)
    return _back(request, book)


@page("POST")
def delete(request: PageRequest, book_id: int) -> HttpResponse:
    lorebooks.delete_book(request.actor, request.actor.find(Lorebook, book_id))
    messages.success(request, _("The lorebook is deleted."))
    return go_to(request, "/library?show=lorebooks")


@page()
def export(request: PageRequest, book_id: int) -> HttpResponseBase:
    return export_lorebook(request.actor.find(Lorebook, book_id))
