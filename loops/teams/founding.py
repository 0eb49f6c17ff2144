"""New teams."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.db import writing
from loops.errors import Forbidden
from loops.models import AuditEntry, Membership, Role, Team, User
from loops.profiles.starters import add_starters
from loops.scheduling.timetable import zone
from loops.teams.audit import audit
from loops.teams.members import step_down
from loops.teams.settings import free_name
from loops.validation import about
from loops.wording import worded


def found_team(name: str, user: User, time_zone: str = "UTC") -> Actor:
    """Makes a team with its starter profiles, and its first owner. Only the operator and the command may."""
    with about("time_zone"):
        time_zone = zone(time_zone).key
    with writing():
        team = Team.objects.create(name=free_name(name), time_zone=time_zone)
        actor = Actor(Membership.objects.create(team=team, user=user, role=Role.OWNER))
        add_starters(actor)
        audit(actor, gettext_noop("Created the team."))
        return actor


def create_team(user: User, name: str, time_zone: str) -> Actor:
    require_operator(user)
    return found_team(name, user, time_zone)


def require_operator(user: User) -> None:
    if not user.is_superuser:
        raise Forbidden(_("Only the operator of this install can create a team."))


def enrol(user_name: str, team_name: str, role: str | None = None) -> Actor:
    """The member, with user, team and membership made where missing. With no role given, a member keeps theirs."""
    user_name, team_name = User.normalize_username(user_name.strip()), team_name.strip()
    with about("user"):
        User._meta.get_field("username").clean(user_name, None)
    with writing():
        user = User.objects.filter(username__iexact=user_name).first() or User.objects.create_user(user_name)
        known = Membership.objects.filter(user=user, team__name=team_name).first()
        if known and role not in (None, Role.OWNER):
            step_down(known)
        team = Team.objects.filter(name=team_name).first() or found_team(team_name, user).team
        changes = {"role": role} if role else {}
        member, new = Membership.objects.update_or_create(changes, {"role": role or Role.OWNER}, team=team, user=user)
        if new or (known and known.role != member.role):
            gave = worded(
                gettext_noop("Gave %(name)s the role %(role)s."), name=user.username, role=worded(str(member.role))
            )
            AuditEntry.objects.create(team=team, wording=gave)
        return Actor(member)
