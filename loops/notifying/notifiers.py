"""What owners do with notifiers. A notifier's URL is a secret: it goes in, and never comes out."""

import asyncio
import re

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops import live
from loops.access import Actor
from loops.db import in_thread, writing
from loops.errors import Conflict, Refusal
from loops.models import Delivery, Notifier, Role, Task, Team
from loops.notifying.deliveries import attempt, try_sending
from loops.outbound.notifications import check_notifier_host, check_notifier_url
from loops.teams.audit import audit
from loops.validation import FieldRefusal, about

MAX_NOTIFIERS = 50
_NAME = re.compile(r"\w[\w.-]*")  # one word after --notify


class NotifierChange(BaseModel):
    """Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field("", min_length=1, max_length=64)
    url: str = Field("", min_length=1, description="An Apprise URL.")
    default: bool = Field(False, description="The default notifier hears of every task's pause, stop and expiry.")


class NewNotifier(NotifierChange):
    name: str = Field(min_length=1, max_length=64)
    url: str = Field(min_length=1, description="An Apprise URL.")


async def save_notifier(actor: Actor, change: NotifierChange, notifier: Notifier | None = None) -> Notifier:
    actor.require(Role.OWNER)
    if change.name and not _NAME.fullmatch(change.name):
        raise FieldRefusal({"name": _("Use one word of letters, digits, ., - and _.")})
    if change.url:
        with about("url"):
            await asyncio.to_thread(check_notifier_url, change.url)
            await check_notifier_host(change.url)
    return await in_thread(_store, actor, change, notifier)


def _store(actor: Actor, change: NotifierChange, existing: Notifier | None) -> Notifier:
    with writing():
        team = Team.locked(actor.team.pk)
        notifier = actor.find(Notifier, existing.pk) if existing else Notifier(team=team)
        others = actor.all(Notifier).exclude(pk=notifier.pk)
        notifier.name = change.name or notifier.name
        if others.filter(name__iexact=notifier.name).exists():
            raise FieldRefusal({"name": _("Another notifier has this name.")})
        if others.count() >= MAX_NOTIFIERS:
            raise Refusal(_("A team can have %(limit)s of these. Delete one first.") % {"limit": MAX_NOTIFIERS})
        if change.url:
            notifier.url = change.url
        notifier.save()
        if change.url:
            _retry_now(notifier)
        if change.default or ("default" in change.model_fields_set and team.default_notifier_id == notifier.pk):
            team.default_notifier = notifier if change.default else None
            team.save(update_fields=["default_notifier"])
        added, changed = gettext_noop("Added the notifier %(name)s."), gettext_noop("Changed the notifier %(name)s.")
        audit(actor, changed if existing else added, name=notifier.name)
    notifier.team = team
    return notifier


def _retry_now(notifier: Notifier) -> None:
    """A new URL is most often the mending of one that failed."""
    failing = notifier.deliveries.filter(status=Delivery.Status.PENDING).exclude(error="")
    failing.update(next_attempt_at=timezone.now())
    for pk in failing.order_by("pk").values_list("pk", flat=True):
        live.spawn_on_commit(attempt, notifier.pk, pk)


def delete_notifier(actor: Actor, notifier: Notifier) -> None:
    """Refused while a live task counts on it, since that task would fall silent."""
    actor.require(Role.OWNER)
    with writing():
        tasks = Task.objects.filter(notifier=notifier, status__in=Task.LIVE).values_list("pk", flat=True)
        if using := ", ".join(tasks[:10]):
            message = _("These tasks still notify through it: %(tasks)s. Edit or delete them first.")
            raise Conflict(message % {"tasks": using}, "busy")
        notifier.delete()
        audit(actor, gettext_noop("Deleted the notifier %(name)s."), name=notifier.name)


async def send_test(actor: Actor, notifier: Notifier) -> Delivery:
    """One attempt, which goes into the log."""
    actor.require(Role.OWNER)
    text = _("This is a test of the notifier “%(name)s”.") % {"name": notifier.name}
    delivery = Delivery(team=actor.team, notifier=notifier, title="qloop", text=text, attempts=1, next_attempt_at=None)
    delivery.error = await try_sending(delivery)
    delivery.status = Delivery.Status.FAILED if delivery.error else Delivery.Status.SENT

    def log() -> None:
        with writing():
            actor.find(Notifier, notifier.pk)
            delivery.save()

    await in_thread(log)
    return delivery
