import zlib
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import get_conditional_response
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.errors import Refusal
from loops.formats.pictures import plain_avatar
from loops.library import characters
from loops.library.exporting import export_character
from loops.models import Avatar, Character, Chat, Lorebook, Profile, Role
from loops.profiles.versions import settings_of
from loops.web.declared import editor
from loops.web.library.forms import CharacterForm
from loops.web.library.picker import Picker
from loops.web.pages import PageRequest, go_to, page, posted, shown_on


@page("GET", "POST", role=Role.EDITOR)
def new(request: PageRequest) -> HttpResponse:
    form = CharacterForm(characters.fields_of(Character()), posted(request))
    if form.is_valid():
        with shown_on(form):
            return _back(request, characters.create_character(request.actor, form.changes))
    return editor(request, "library/character.html", form)


@page("GET", "POST")
def edit(request: PageRequest, character_id: int) -> HttpResponse:
    actor = request.actor
    character = actor.find(Character, character_id, "book", "override__current")
    form = CharacterForm(characters.fields_of(character), posted(request))
    if form.is_valid():
        with shown_on(form):
            characters.change_character(actor, character, form.changes, form.seen)
            messages.success(request, _("The character is saved."))
            return _back(request, character)
    return editor(request, "library/character.html", form, **_side(actor, character))


def _side(actor: Actor, character: Character) -> dict[str, Any]:
    linked = character.lorebooks.only("name").order_by("name")
    books = Picker(
        actor, "lorebooks", _("Choose a lorebook…"), without=[character.book_id, *(each.pk for each in linked)]
    )
    small = _thumbnail(character)
    return {
        "character": character,
        "picture": small and zlib.crc32(small),
        "linked": linked,
        "other_books": books.alone("book", _("Lorebook to link")),
        "profiles": Picker(actor, "profiles", _("Choose a profile…")).alone("profile", _("Profile to copy")),
        "chats": actor.all(Chat).filter(character=character).only("title", "updated_at").order_by("-updated_at")[:5],
    }


def _back(request: PageRequest, character: Character) -> HttpResponse:
    if request.htmx.target == "side":
        character = request.actor.find(Character, character.pk)
        return render(request, "library/character_side.html", _side(request.actor, character))
    return go_to(request, f"/characters/{character.pk}")


def _thumbnail(character: Character) -> bytes:
    return bytes(Avatar.objects.filter(character=character).values_list("thumbnail", flat=True).first() or b"")


@page()
def avatar(request: PageRequest, character_id: int) -> HttpResponseBase:
    character = request.actor.find(Character, character_id)
    if small := _thumbnail(character):
        response = HttpResponse(small, "image/webp")
    else:
        response = HttpResponse(plain_avatar(character.name), "image/png")
    response["ETag"], response["Cache-Control"] = f'"{zlib.crc32(response.content):x}"', "private, no-cache"
    return get_conditional_response(request, response["ETag"], response=response) or response


@page("POST")
def change_avatar(request: PageRequest, character_id: int) -> HttpResponse:
    character, file = request.actor.find(Character, character_id), request.FILES.get("picture")
    if not file and "remove" not in request.POST:
        raise Refusal(_("Choose a picture."))
    characters.set_avatar(request.actor, character, file.read() if file else None)
    return _back(request, character)


@page("POST")
def link_book(request: PageRequest, character_id: int) -> HttpResponse:
    character, book = (
        request.actor.find(Character, character_id),
        request.actor.find(Lorebook, request.POST.get("book")),
    )
    characters.link_book(request.actor, character, book, linked="remove" not in request.POST)
    return _back(request, character)


@page("POST")
def embed_book(request: PageRequest, character_id: int) -> HttpResponse:
    book = characters.embed_book(request.actor, request.actor.find(Character, character_id))
    return go_to(request, f"/lorebooks/{book.pk}")


@page("POST")
def override(request: PageRequest, character_id: int) -> HttpResponse:
    actor = request.actor
    character = actor.find(Character, character_id)
    if "clear" in request.POST:
        characters.clear_override(actor, character)
        messages.success(request, _("The override is cleared."))
    elif "switch_on" in request.POST:
        for warning in characters.switch_on_override(actor, character):
            messages.warning(request, warning)
    else:
        source = actor.find(Profile, request.POST.get("profile"), "current")
        characters.save_override(actor, character, settings_of(source), source.name)
    return _back(request, character)


@page("POST")
def delete(request: PageRequest, character_id: int) -> HttpResponse:
    characters.delete_character(request.actor, request.actor.find(Character, character_id))
    messages.success(request, _("The character is deleted."))
    return go_to(request, "/library")


@page()
def export(request: PageRequest, character_id: int) -> HttpResponseBase:
    character = request.actor.find(Character, character_id)
    return export_character(character, "png" if request.GET.get("format") == "png" else "json")
