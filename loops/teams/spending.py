"""The team's daily limit."""

from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops.credits import as_text
from loops.errors import Conflict
from loops.models import DailyUsage, Team
from loops.statements import Select
from loops.wording import Wording, translated, worded

LIMIT_REACHED = gettext_noop("The team has reached its daily limit of %(limit)s credits. Runs wait for the next day.")


def local_day(team: Team, moment: datetime | None = None) -> date:
    return timezone.localdate(moment, ZoneInfo(team.time_zone))


def next_day_begins(team: Team) -> datetime:
    return datetime.combine(local_day(team) + timedelta(days=1), time(), ZoneInfo(team.time_zone))


@Select
def _spent(team_id: int, day: date) -> QuerySet[Any]:
    rows = DailyUsage.objects.filter(team_id=team_id, day=day).exclude(price_source="demo")
    return rows.values("team_id").annotate(total=Sum("microcredits")).values_list("total")


def spent_today(team: Team) -> int:
    """In micro-credits. The demo model's pretend ones do not count."""
    return sum(int(total) for (total,) in _spent(team.pk, local_day(team)))


def limit_reached(team: Team) -> Wording | None:
    """Why no unattended run may start now, if that is so."""
    if team.daily_limit is None or spent_today(team) < team.daily_limit:
        return None
    return worded(LIMIT_REACHED, limit=as_text(team.daily_limit))


def require_credit(team: Team) -> None:
    if why := limit_reached(team):
        raise Conflict(translated(why), "daily_limit")
