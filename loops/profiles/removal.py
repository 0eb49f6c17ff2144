"""Deleting a profile, without changing what an unattended task does."""

from django.db.models import Q
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict
from loops.models import Profile, Role, Run, Task, Team


def delete_profile(actor: Actor, profile: Profile) -> None:
    """Its chats fall back on the default. Its runs keep their traces."""
    actor.require(Role.EDITOR)
    with writing():
        if Team.objects.filter(default_profile=profile).exists():
            raise Conflict(_("This is the team's default profile. Make another one the default first."), "busy")
        require_idle(_used_by(profile))
        discard_profile(profile)


def require_idle(in_chats: Q) -> None:
    """Refuses while a live task depends on what is about to be deleted."""
    if ids := list(Task.objects.filter(in_chats, status__in=Task.LIVE).values_list("pk", flat=True)[:5]):
        message = _("Live tasks still use this: %(tasks)s. Delete them, or change their chats, first.")
        raise Conflict(message % {"tasks": ", ".join(ids)}, "busy")


def discard_profile(profile: Profile) -> None:
    if Run.objects.filter(_used_by(profile) | Q(version__profile=profile), status__in=Run.OPEN).exists():
        raise Conflict(_("A run is using this profile. Stop it, or wait until it has ended."), "busy")
    profile.delete()


def _used_by(profile: Profile) -> Q:
    return Q(chat__profile=profile) | Q(chat__character__override=profile)
