"""A draft's life: opened from a profile or a run, and in the end applied or discarded."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from loops import live
from loops.access import Actor
from loops.chat.turn import settings_for, version_for
from loops.db import writing
from loops.engine.closing import cancel
from loops.errors import Conflict, Refusal
from loops.models import Profile, Role, Run
from loops.profiles.versions import changes, create_profile, default_settings, free_name, save_profile, settings_of
from loops.text import shorten
from studio.models import Draft, Result


def group(draft_id: int) -> str:
    return f"draft.{draft_id}"


def lane_of(draft: Draft) -> str:
    """Its requests, and all the runs of its improvements, go one at a time."""
    return f"studio.{draft.pk}"


def tell_page(draft_id: int) -> None:
    live.publish(group(draft_id), "draft")


def profile_of(run: Run | None) -> Profile | None:
    """A run's version is recorded only when it ends."""
    version = run and (run.version or (version_for(run.chat) if run.chat else None))
    return version.profile if version else None


def resume_draft(actor: Actor, profile: Profile | None = None, source: Run | None = None) -> Draft:
    """`open_draft`, unless the actor has an open one of that profile, or a blank one when there is no profile."""
    actor.require(Role.EDITOR)
    own = actor.all(Draft)
    if source and (draft := own.filter(pk=source.input.get("draft", 0)).first()):  # one of the studio's own runs
        return draft
    profile = profile or profile_of(source)
    own = own.filter(profile=profile, status=Draft.Status.OPEN).order_by("updated_at")
    if not (draft := (own if profile else own.filter(turns=None)).last()):
        return open_draft(actor, profile, source)
    with locked(draft.pk) as draft:
        if draft.is_open and not (draft.steps.exists() or open_runs(draft).exists()):  # it has nothing to merge
            for name, value in _beginning(profile, source).items():
                setattr(draft, name, value)
        draft.source, draft.updated_at = source or draft.source, timezone.now()
        draft.save()
    return draft


def open_draft(actor: Actor, profile: Profile | None = None, source: Run | None = None) -> Draft:
    """A draft of the profile, or of the one that `source` ran on. With neither, it will make a new profile."""
    actor.require(Role.EDITOR)
    profile = profile or profile_of(source)
    with writing():
        return Draft.objects.create(
            team=actor.team, author=actor.user, profile=profile, source=source, **_beginning(profile, source)
        )


def _beginning(profile: Profile | None, source: Run | None) -> dict[str, Any]:
    if profile:
        settings = settings_of(profile)
    elif source and source.chat:
        settings = settings_for(source.chat, None).model_copy(update={"tools": default_settings().tools})
    else:
        settings = default_settings()
    based_on = profile.current.number if profile and profile.current else None
    return {"based_on": based_on, "base": settings.model_dump(), "settings": settings.model_dump()}


@contextmanager
def locked(draft_id: int) -> Iterator[Draft]:
    """The draft as it is stored, in a transaction that keeps other writers of it waiting."""
    with writing():
        yield Draft.objects.select_for_update(no_key=True).get(pk=draft_id)
        tell_page(draft_id)


@contextmanager
def working_on(actor: Actor, draft: Draft, *, idle: bool = False) -> Iterator[Draft]:
    """`locked`, for its author. With `idle`, the studio's agent must not be in the middle of changing it."""
    actor.require(Role.EDITOR)
    with locked(draft.pk) as draft:
        if not draft.is_open:
            raise Conflict(_("This draft was applied or discarded. Open a new one from the profile."), "closed")
        if draft.improvements.filter(running=True).exists():
            raise Conflict(_("The studio is improving this draft by itself. Wait for it, or stop it."), "busy")
        if idle and draft.turns.filter(run__status__in=Run.OPEN).exists():
            raise Conflict(_("The studio is still working on your request. Wait for it, or stop it."), "busy")
        yield draft


def open_runs(draft: Draft) -> QuerySet[Run]:
    owners = (draft.turns.all(), draft.trials.all(), Result.objects.filter(replay__draft=draft))
    return Run.objects.filter(
        Q(*(Q(pk__in=each.values("run")) for each in owners), _connector=Q.OR), status__in=Run.OPEN
    )


def cancel_runs(draft: Draft) -> None:
    """Queued ones first, so that none starts in the place of one that has just been stopped."""
    for run in open_runs(draft).order_by("status", "-pk"):
        cancel(run)


def as_patch(values: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted fields as the nested patch that the validator takes."""
    patch: dict[str, Any] = {}
    for field, value in values:
        *path, last = field.split(".", 2)
        holder = patch
        for name in path:
            holder = holder.setdefault(name, {})
        holder[last] = value
    return patch


def own_changes(draft: Draft) -> dict[str, Any]:
    return {field: after for field, _before, after in changes(draft.before, draft.after)}


def apply(actor: Actor, draft: Draft, name: str = "") -> Profile:
    """Makes one version, described by the requests that changed the draft. `name` is for a new profile."""
    with working_on(actor, draft, idle=True) as draft:
        requests = draft.turns.filter(step__isnull=False).order_by("pk").values_list("text", flat=True)
        description = shorten("\n".join(dict.fromkeys(requests)), 2000)
        if not draft.profile:
            name = name.strip() or free_name(actor.team, _("New profile"))
            profile = create_profile(actor, name, draft.settings, description=description)
        elif patch := as_patch(own_changes(draft).items()):
            profile = save_profile(actor, draft.profile, patch, based_on=draft.based_on, description=description)
        else:
            raise Refusal(_("The draft is the same as its profile, so there is nothing to apply."), "unchanged")
        assert profile.current
        draft.profile, draft.status, draft.applied_as = profile, Draft.Status.APPLIED, profile.current.number
        draft.save()
    cancel_runs(draft)
    return profile
