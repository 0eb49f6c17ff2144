"""New teams."""

from loops.access import Actor
from loops.db import writing
from loops.models import Membership, Role, Team, User
from loops.profiles.starters import add_starters


def found_team(name: str, user: User, time_zone: str = "UTC") -> Actor:
    """Makes a team with its starter profiles, and its first owner. Only the operator and the command may."""
    with writing():
        team = Team.objects.create(name=name, time_zone=time_zone)
        actor = Actor(Membership.objects.create(team=team, user=user, role=Role.OWNER))
        add_starters(actor)
        return actor


def enrol(user_name: str, team_name: str, role: str | None = None) -> Actor:
    """The member, with user, team and membership made where missing. With no role given, a member keeps theirs."""
    with writing():
        user = User.objects.filter(username=user_name).first() or User.objects.create_user(user_name)
        team = Team.objects.filter(name=team_name).first() or found_team(team_name, user).team
        changes = {"role": role} if role else {}
        member, _ = Membership.objects.update_or_create(changes, {"role": role or Role.OWNER}, team=team, user=user)
        return Actor(member)
