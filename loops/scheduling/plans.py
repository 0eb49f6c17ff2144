"""From a `/loop` line to what the team would get: checked against its prompts and notifiers, and priced."""

from dataclasses import dataclass, replace
from datetime import datetime
from statistics import mean

from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat.turn import settings_for, version_for
from loops.credits import to_micro
from loops.errors import Refusal
from loops.models import Chat, Notifier, Run, Task
from loops.outbound.addresses import check_numeric_url
from loops.outbound.watch import check_selector
from loops.scheduling.line import LoopLine, parse
from loops.scheduling.lookalikes import asks_to_be_told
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
    lifetime_of: Task | None = None,
) -> Plan:
    """A form gives its `prompt` apart from the line, so that none of its words is read as a flag.

    `lifetime_of` is a task that is being edited, and whose lifetime stands in place of the line's.
    """
    zone, commands = time_zone or actor.time_zone, saved_names(actor.team)
    line = parse(text, now=now or timezone.now(), time_zone=zone, commands=commands, prompt=prompt)
    if lifetime_of:
        line = replace(line, durable=lifetime_of.durable, expires_at=lifetime_of.expires_at)
        if not line.timetable.runs_at_once and not line.next_fires(1):
            raise Refusal(_("The task would expire before its next run. Give it a longer lifetime."))
    if line.watch_url:
        check_numeric_url(line.watch_url)
    if line.select:
        check_selector(line.select)
    notifier = Notifier.objects.filter(team=actor.team, name__iexact=line.notify).first() if line.notify else None
    if line.notify and not notifier:
        message = _("There is no notifier named “%(name)s”. An owner can add one under Settings.")
        raise Refusal(message % {"name": line.notify}, "unknown_notifier")
    notices = list(line.notices)
    if line.timetable.mode == "fixed" and not line.next_fires():
        notices.append(_("It expires before its second run. Add --durable to keep it."))
    if not notifier and asks_to_be_told(line.prompt):
        notices.append(_("The prompt asks for a message, but the task has no notifier. Add --notify and its name."))
    if chat:
        notices += _about_the_model(chat, capped=line.max_credits is not None)
    if why := limit_reached(actor.team):
        notices.append(translated(why))
    return Plan(line, notifier, notices)


def _about_the_model(chat: Chat, *, capped: bool) -> list[str]:
    settings = settings_for(chat, version_for(chat))
    used = [settings.connection, *([chat.reply_connection_id] if settings.output == "capsule" else [])]
    if not (endpoints := [each for pk in used if (each := find_endpoint(chat.team, pk))]):
        return [
            _("No model is connected, so the task will pause at its first run. An owner can add one under Settings.")
        ]
    endpoints += [each.fallback for each in endpoints if each.fallback]
    if capped and all(each.prices and not (each.prices.input or each.prices.output) for each in endpoints):
        return [_("This model is priced at zero, so the credit cap will never be reached. Use --max-turns.")]
    return []


def likely_daily_cost(line: LoopLine, chat: Chat) -> int | None:
    """Micro-credits a day within the caps, from the profile's last runs. None with nothing to go by."""
    version, fires = version_for(chat), line.timetable.fires_per_day()
    if not (version and fires):
        return None
    runs = Run.objects.filter(version__profile=version.profile_id, status=Run.Status.COMPLETED).order_by("-id")
    costs = list(runs.values_list("microcredits", flat=True)[:20])
    if not costs:
        return None
    cost = round(mean(costs) * min(fires, line.max_turns or fires))
    return min(cost, to_micro(line.max_credits)) if line.max_credits else cost
