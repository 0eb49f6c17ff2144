"""Every change to a draft's settings. Each is a step that can be undone."""

from collections.abc import Collection
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.errors import Conflict, NotFound, Refusal
from loops.models import ProfileVersion
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import changes, patched
from studio.drafts import as_patch, own_changes, working_on
from studio.models import Draft, Step, Turn

_STATE = ("settings", "dropped", "base", "based_on")


def begin_step(draft: Draft, turn: Turn | None = None) -> None:
    """All the patches of one turn are one step."""
    if not (turn and draft.steps.filter(turn=turn).exists()):
        Step.objects.create(draft=draft, turn=turn, state={name: getattr(draft, name) for name in _STATE})


def store(draft: Draft, settings: ProfileSettings) -> None:
    draft.settings, draft.updated_at = settings.model_dump(), timezone.now()
    changed = own_changes(draft)
    draft.dropped = {field: value for field, value in draft.dropped.items() if field not in changed}
    draft.save()


def set_field(draft: Draft, field: str, value: Any, turn: Turn | None = None) -> bool:
    """On a locked draft. Says whether anything changed."""
    settings = patched(draft.team, draft.after, as_patch([(field, value)]))
    if changed := bool(changes(draft.after, settings)):
        begin_step(draft, turn)
        store(draft, settings)
    return changed


def drop(actor: Actor, draft: Draft, field: str) -> None:
    with working_on(actor, draft, idle=True) as draft:
        if not (found := [each for each in changes(draft.before, draft.after) if each[0] == field]):
            raise NotFound(_("The draft has no such change."))
        others = {name: value for name, value in own_changes(draft).items() if name != field}
        settings = patched(draft.team, draft.before, as_patch(others.items()))
        begin_step(draft)
        draft.dropped = draft.dropped | {field: found[0][2]}
        store(draft, settings)


def keep(actor: Actor, draft: Draft, field: str) -> None:
    """Brings a dropped change back."""
    with working_on(actor, draft, idle=True) as draft:
        if field not in draft.dropped:
            raise NotFound(_("The draft has no such change."))
        set_field(draft, field, draft.dropped[field])


def undo(actor: Actor, draft: Draft) -> None:
    with working_on(actor, draft, idle=True) as draft:
        if not (step := draft.steps.order_by("pk").last()):
            raise Refusal(_("There is no step to undo."), "nothing_to_undo")
        Draft.objects.filter(pk=draft.pk).update(**step.state, updated_at=timezone.now())
        step.delete()


def newer_version(draft: Draft) -> ProfileVersion | None:
    """The profile's current version, if it was saved after the draft began."""
    current = draft.profile.current if draft.profile and draft.is_open else None
    return current if current and current.number != draft.based_on else None


def clashes(draft: Draft, newer: ProfileVersion) -> list[tuple[str, Any, Any]]:
    """The fields that both changed, and differently: the newer version's value, then the draft's."""
    own, theirs = own_changes(draft), changes(draft.before, ProfileSettings.model_validate(newer.settings))
    return [(field, value, own[field]) for field, _before, value in theirs if own.get(field, value) != value]


def merge(actor: Actor, draft: Draft, version: int, theirs: Collection[str] = ()) -> None:
    """Puts the draft's changes on top of the newer version. Those to the fields in `theirs` become dropped ones."""
    with working_on(actor, draft, idle=True) as draft:
        if not (newer := newer_version(draft)) or newer.number != version:
            raise Conflict(_("That is not a newer version of this profile, or not the newest. Look again."), "stale")
        own, base = own_changes(draft), ProfileSettings.model_validate(newer.settings)
        yielded = {field: own.pop(field) for field, *_values in clashes(draft, newer) if field in theirs}
        settings = patched(draft.team, base, as_patch(own.items()))
        begin_step(draft)
        draft.base, draft.based_on, draft.dropped = base.model_dump(), newer.number, draft.dropped | yielded
        store(draft, settings)
