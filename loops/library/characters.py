"""Making and changing characters: their card, avatar, lorebooks and override."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import writing
from loops.errors import NotFound, Refusal
from loops.formats.pictures import read_avatar, thumbnail
from loops.library import stored
from loops.library.lorebooks import create_book, delete_book
from loops.library.revisions import require_unchanged
from loops.models import Avatar, Character, Lorebook, Profile, Role
from loops.profiles.files import import_profile
from loops.profiles.removal import discard_profile, require_idle
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import create_profile, save_profile
from loops.text import shorten
from loops.validation import checked


def _text(title: str, description: str | None = None) -> Any:
    return Field("", title=title, description=description)


class CharacterFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(title=gettext_noop("Name"), min_length=1)
    nickname: str = _text(gettext_noop("Nickname"), gettext_noop("If set, {{char}} stands for this."))
    description: str = _text(
        gettext_noop("Description"), gettext_noop("Who this is. {{char}} and {{user}} stand for the two names.")
    )
    personality: str = _text(gettext_noop("Personality"))
    scenario: str = _text(gettext_noop("Scenario"), gettext_noop("Where and how the story starts."))
    greetings: list[str] = Field([], title=gettext_noop("Greetings"))
    mes_example: str = _text(gettext_noop("Example messages"), gettext_noop("Open each example with <START>."))
    system_prompt: str = _text(
        gettext_noop("Main prompt"), gettext_noop("Replaces the usual one. {{original}} inserts that.")
    )
    post_history_instructions: str = _text(gettext_noop("Instructions after the chat"))
    note: str = _text(gettext_noop("Character's note"), gettext_noop("Guidance that is put into every prompt."))
    note_depth: int = Field(4, title=gettext_noop("Messages after the character's note"), ge=0, le=1_000_000)
    creator_notes: str = _text(gettext_noop("Creator's notes"), gettext_noop("For people. No model sees them."))
    creator: str = _text(gettext_noop("Creator"))
    character_version: str = _text(gettext_noop("Version"))
    tags: list[str] = Field([], title=gettext_noop("Tags"), description=gettext_noop("Separate them with commas."))


def fields_of(character: Character) -> dict[str, Any]:
    card = stored.card_of(character)
    note = {"note": card.note.prompt, "note_depth": card.note.depth}
    return {name: note[name] if name in note else getattr(card, name) for name in CharacterFields.model_fields}


def _locked(character: Character) -> Character:
    if not (row := Character.objects.select_for_update(no_key=True).filter(pk=character.pk).first()):
        raise NotFound(_("This character has been deleted."))
    return row


def create_character(actor: Actor, patch: Mapping[str, Any]) -> Character:
    actor.require(Role.EDITOR)
    with writing():
        return change_character(actor, Character.objects.create(team=actor.team), patch)


def change_character(
    actor: Actor, character: Character, patch: Mapping[str, Any], seen: str | None = None
) -> Character:
    """Only the given fields change. `seen` is the fingerprint of the fields that the editor showed."""
    actor.require(Role.EDITOR)
    with writing():
        character = _locked(character)
        before = fields_of(character)
        require_unchanged(before, seen)
        merged = before | dict(patch)
        values = checked(CharacterFields, merged | {"name": merged["name"].strip()}).model_dump()
        if (greetings := [text for text in values.pop("greetings") if text.strip()]) != before["greetings"]:
            values |= {"first_mes": "".join(greetings[:1]), "alternate_greetings": greetings[1:]}
        note = {"prompt": values.pop("note"), "depth": values.pop("note_depth")}
        if "note" in patch or "note_depth" in patch:
            card = stored.card_of(character)
            values["extensions"] = card.extensions | {"depth_prompt": card.note.model_dump() | note}
        character.name, character.card = shorten(values["name"], stored.NAME_LENGTH), character.card | values
        character.save(update_fields=["name", "card"])
    return character


def delete_character(actor: Actor, character: Character) -> None:
    """Its chats stay. Its embedded book goes too, unless something else uses it."""
    actor.require(Role.EDITOR)
    with writing():
        character = _locked(character)
        require_idle(Q(chat__character=character))
        book_id, override = character.book_id, character.override
        if override:
            discard_profile(override)
        character.delete()
    for book in Lorebook.objects.filter(pk=book_id or 0, everywhere=False, chats=None, characters=None):
        delete_book(actor, book)


def set_avatar(actor: Actor, character: Character, picture: bytes | None) -> None:
    actor.require(Role.EDITOR)
    png = None if picture is None else read_avatar(picture)
    avatar = png and Avatar(character=character, picture=png, thumbnail=thumbnail(png))
    with writing():
        Avatar.objects.filter(character=_locked(character)).delete()
        if avatar:
            avatar.save()


def link_book(actor: Actor, character: Character, book: Lorebook, *, linked: bool) -> None:
    actor.require(Role.EDITOR)
    with writing():
        (character.lorebooks.add if linked else character.lorebooks.remove)(book)


def embed_book(actor: Actor, character: Character) -> Lorebook:
    """The book that travels inside the card. It is made if there is none."""
    actor.require(Role.EDITOR)
    with writing():
        character = _locked(character)
        character.book = book = character.book or create_book(actor, {"name": character.name})
        character.save(update_fields=["book"])
    return book


def save_override(actor: Actor, character: Character, settings: ProfileSettings, source: str) -> Profile:
    """An earlier override stays among the versions. `source` names the profile that the settings are from."""
    actor.require(Role.EDITOR)
    description = _("From “%(profile)s”") % {"profile": source}
    with writing():
        character = _locked(character)
        if character.override:
            return save_profile(actor, character.override, settings, description=description)
        profile = create_profile(actor, shorten(character.name, 100), settings, description=description, listed=False)
        _set_override(character, profile)
        return profile


def switch_on_override(actor: Actor, character: Character) -> list[str]:
    """For an override that was off in the imported card. Returns warnings."""
    actor.require(Role.EDITOR)
    warnings: list[str] = []
    with writing():
        character = _locked(character)
        if not (file := stored.card_of(character).override):
            raise Refusal(_("This character has no override that is switched off."))
        _set_override(character, import_profile(actor, file, warnings, listed=False))
    return warnings


def clear_override(actor: Actor, character: Character) -> None:
    actor.require(Role.EDITOR)
    with writing():
        character = _locked(character)
        if character.override:
            discard_profile(character.override)
        _set_override(character, None)


def _set_override(character: Character, profile: Profile | None) -> None:
    character.override = profile
    character.card = {
        key: value for key, value in character.card.items() if key not in ("override", "override_enabled")
    }
    character.save(update_fields=["override", "card"])
