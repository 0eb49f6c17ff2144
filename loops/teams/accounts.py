"""Users: making one, and their password, language and time zone."""

from contextlib import suppress

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops import live
from loops.access import Actor
from loops.db import writing
from loops.errors import NotFound, Refusal
from loops.models import AuditEntry, User
from loops.scheduling.timetable import zone
from loops.validation import FieldRefusal, about
from loops.wording import worded

_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def new_user(username: str, password: str, time_zone: str = "") -> User:
    """Checked, and not saved yet: hashing is slow, so it happens before the transaction."""
    user = User(username=User.normalize_username(username.strip()))
    with about("username"):
        User._meta.get_field("username").clean(user.username, user)
    _set_password(user, password)
    with suppress(Refusal):  # the browser's guess, which nobody typed
        user.time_zone = zone(time_zone).key
    return user


def store_user(user: User) -> None:
    taken = FieldRefusal({"username": _("This user name is taken. Choose another.")})
    if User.objects.filter(username__iexact=user.username).exclude(pk=user.pk).exists():
        raise taken
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise taken from None


def _set_password(user: User, password: str) -> None:
    with about("password"):
        validate_password(password, user)
    user.set_password(password)


def change_password(user: User, current: str, password: str) -> None:
    if not user.check_password(current):
        raise FieldRefusal({"current": _("This is not your current password.")})
    _set_password(user, password)
    _store_password(user, gettext_noop("Changed their password."), by=user)


def reset_password(username: str) -> str:
    """Gives the user a new random password and lifts their lockout. It is for the operator's command alone."""
    from axes.utils import reset

    if not (user := User.objects.filter(username=User.normalize_username(username)).first()):
        raise NotFound(_("There is no user named %(name)s.") % {"name": username})
    password = get_random_string(20, _UNMISTAKABLE)
    user.set_password(password)
    _store_password(user, gettext_noop("Reset the password of %(name)s."), by=None)
    reset(username=user.username)
    return password


def _store_password(user: User, template: str, by: User | None) -> None:
    """Every session and socket that was opened with the old one ends."""
    with writing():
        user.save(update_fields=["password"])
        for team_id in user.memberships.values_list("team_id", flat=True):
            AuditEntry.objects.create(team_id=team_id, user=by, wording=worded(template, name=user.username))
            live.publish(live.members(team_id), "members")


def change_preferences(actor: Actor, language: str, time_zone: str) -> None:
    """Blank follows the browser's language, and the team's zone."""
    if language and language not in dict(settings.LANGUAGES):
        raise Refusal(_("qloop does not speak this language."))
    with about("time_zone"):
        time_zone = time_zone and zone(time_zone).key
    actor.user.language, actor.user.time_zone = language, time_zone
    with writing():
        actor.user.save(update_fields=["language", "time_zone"])
