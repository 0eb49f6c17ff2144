"""Links that let one person into a team. Only their hashes are stored."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict, NotFound
from loops.models import Invitation, Membership, Role, User
from loops.sealing import digest
from loops.teams.accounts import store_user
from loops.teams.audit import audit
from loops.wording import worded

MAX_OPEN = 100


class InvitationFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Role = Role.EDITOR
    days: int = Field(7, ge=1, le=30)


def invite(actor: Actor, fields: InvitationFields) -> tuple[Invitation, str]:
    """The invitation and its secret, which cannot be had again."""
    actor.require(Role.OWNER)
    if actor.all(Invitation).count() >= MAX_OPEN:
        raise Conflict(_("A team can have %(limit)s open invitations. Revoke some first.") % {"limit": MAX_OPEN})
    secret, expires_at = secrets.token_urlsafe(24), timezone.now() + timedelta(days=fields.days)
    with writing():
        invitation = Invitation.objects.create(
            team=actor.team, author=actor.user, role=fields.role, digest=digest(secret), expires_at=expires_at
        )
        audit(actor, gettext_noop("Made an invitation for the role %(role)s."), role=worded(fields.role.value))
    return invitation, secret


def link_to(request: HttpRequest, secret: str) -> str:
    return request.build_absolute_uri(f"{settings.PUBLIC_URL}/join/{secret}")


def revoke_invitation(actor: Actor, invitation: Invitation) -> None:
    actor.require(Role.OWNER)
    with writing():
        invitation.delete()
        audit(actor, gettext_noop("Revoked an invitation for the role %(role)s."), role=worded(invitation.role))


def open_invitation(secret: str) -> Invitation:
    unexpired = Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("team", "author")
    if not (invitation := unexpired.filter(digest=digest(secret)).first()):
        raise _spent()
    return invitation


def accept(invitation: Invitation, user: User) -> Actor:
    """The user may be a new one, not saved yet. One who is a member already leaves the link unused."""
    with writing():
        if user.pk and (member := Membership.objects.filter(team=invitation.team, user=user).first()):
            return Actor(member)
        if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            raise _spent()
        if not user.pk:
            store_user(user)
        actor = Actor(Membership.objects.create(team=invitation.team, user=user, role=invitation.role))
        template = gettext_noop("Joined with the role %(role)s, invited by %(name)s.")
        audit(actor, template, role=worded(invitation.role), name=invitation.author.username)
        return actor


def _spent() -> NotFound:
    return NotFound(_("This invitation has expired, or was used or revoked. Ask one of the team's owners for another."))
