"""Changing a member's role, removing one, and leaving."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops import live
from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict
from loops.models import Invitation, Membership, Role, Team
from loops.scheduling.lifetime import pause_tasks_of
from loops.teams.audit import audit
from loops.wording import worded


def step_down(member: Membership) -> None:
    """Call it inside the transaction. The team's row is locked, so that two owners cannot both leave at once."""
    Team.locked(member.team_id)
    if member.is_last_owner:
        raise Conflict(_("A team needs an owner. Make another member an owner first."), "last_owner")
    # With the links that they made, a former owner could come back as one.
    Invitation.objects.filter(team_id=member.team_id, author_id=member.user_id).delete()


def change_role(actor: Actor, member: Membership, role: Role) -> Membership:
    actor.require(Role.OWNER)
    if role != member.role:
        with writing():
            if role != Role.OWNER:
                step_down(member)
            Membership.objects.filter(pk=member.pk).update(role=role)
            template = gettext_noop("Gave %(name)s the role %(role)s.")
            audit(actor, template, name=member.user.username, role=worded(role.value))
        member.role = role
        live.publish(live.members(member.team_id), "members")
    return member


def remove_member(actor: Actor, member: Membership) -> None:
    """Their tokens and sockets end, and their tasks pause. Any member may remove themselves."""
    if not (leaving := member == actor.membership):
        actor.require(Role.OWNER)
    name = member.user.username
    with writing():
        step_down(member)
        Membership.objects.filter(pk=member.pk).delete()
        audit(actor, gettext_noop("Left the team.") if leaving else gettext_noop("Removed %(name)s."), name=name)
        why = worded(gettext_noop("%(name)s, who made it, is no longer in the team."), name=name)
        pause_tasks_of(member.team_id, member.user, why)
        live.publish(live.members(member.team_id), "members")
