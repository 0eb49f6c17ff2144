"""The link that makes the operator. Only whoever can read the server's output, or its key, has it."""

from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import Lock, hold, writing
from loops.errors import NotFound
from loops.models import Team, User
from loops.teams.accounts import new_user, store_user
from loops.teams.founding import enrol, found_team


def claim_path() -> str:
    """Empty once the install has its operator."""
    if User.objects.filter(is_superuser=True).exists():
        return ""
    return f"/setup/{salted_hmac('qloop.first-start', '', algorithm='sha256').hexdigest()[:32]}"


def require_link(secret: str) -> None:
    if not constant_time_compare(f"/setup/{secret}", claim_path()):
        raise NotFound(_("This link is wrong or has been used. Sign in, or open the link that qloop serve printed."))


def claim(secret: str, username: str, password: str, team_name: str, time_zone: str) -> Actor:
    """Makes the operator and their team. A user or team that `qloop token` made earlier is taken over."""
    require_link(secret)
    user = new_user(username, password)
    with writing():
        hold(Lock.MIGRATING)  # the lock on the install as a whole: of two claims, the second finds the link used
        require_link(secret)
        known = User.objects.filter(username__iexact=user.username).first()
        if known and not known.has_usable_password():
            known.username, known.password, user = user.username, user.password, known
        user.is_superuser = True
        store_user(user)
        if Team.objects.filter(name=team_name).exists():
            return enrol(user.username, team_name, "owner")
        return found_team(team_name, user, time_zone)
