"""From a `/loop` line to what the team would get: checked against its prompts and notifiers, and priced."""

from dataclasses import dataclass
from datetime import datetime
from statistics import mean

from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat.turn import settings_for, version_for
from loops.errors import Refusal
from loops.models import Chat, Notifier, Run
from loops.outbound.watch import check_selector
from loops.scheduling.line import LoopLine, parse
from loops.scheduling.prompts import saved_names
from loops.teams.connections import find_endpoint
from loops.teams.spending import limit_reached
from loops.wording import translated


@dataclass
class Plan:
    line: LoopLine
    notifier: Notifier | None
    notices: list[str]


def plan(
    actor: Actor,
    text: str,
    chat: Chat | None = None,
    *,
    prompt: str | None = None,
    time_zone: str | None = None,
    now: datetime | None = None,
) -> Plan:
    """A form gives its `prompt` apart from the line, so that none of its words is read as a flag."""
    zone, commands = time_zone or actor.time_zone, saved_names(actor.team)
    line = parse(text, now=now or timezone.now(), time_zone=zone, commands=commands, prompt=prompt)
    if line.select:
        check_selector(line.select)
    notifier = Notifier.objects.filter(team=actor.team, name__iexact=line.notify).first() if line.notify else None
    if line.notify and not notifier:
        message = _("There is no notifier named “%(name)s”. An owner can add one under Settings.")
        raise Refusal(message % {"name": line.notify}, "unknown_notifier")
    notices = list(line.notices)
    if line.timetable.mode == "fixed" and not line.next_fires():
        notices.append(_("It expires before its second run. Add --durable to keep it."))
    if line.max_credits is not None and chat and _is_free(chat):
        notices.append(_("This model is priced at zero, so the credit cap will never be reached. Use --max-turns."))
    if why := limit_reached(actor.team):
        notices.append(translated(why))
    return Plan(line, notifier, notices)


def _is_free(chat: Chat) -> bool:
    settings = settings_for(chat, version_for(chat))
    used = [settings.connection, *([chat.reply_connection_id] if settings.output == "capsule" else [])]
    endpoints = [each for pk in used if (each := find_endpoint(chat.team, pk))]
    endpoints += [each.fallback for each in endpoints if each.fallback]
    return bool(endpoints) and all(each.prices and not (each.prices.input or each.prices.output) for each in endpoints)


def likely_daily_cost(line: LoopLine, chat: Chat) -> int | None:
    """Micro-credits a day, from the last runs of the chat's profile. None where there is nothing to go by."""
    version, fires = version_for(chat), line.timetable.fires_per_day()
    if not (version and fires):
        return None
    runs = Run.objects.filter(version__profile=version.profile_id, status=Run.Status.COMPLETED).order_by("-id")
    costs = list(runs.values_list("microcredits", flat=True)[:20])
    return round(mean(costs) * fires) if costs else None
