"""A cron line in the reader's language. One too intricate for a short phrase is shown as it is."""

from collections.abc import Iterable

from cronsim import CronSim
from django.utils.dates import MONTHS, WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from loops.scheduling.intervals import interval_in_words

_MOST_LISTED = 6


def cron_in_words(cron: str, fields: CronSim) -> str:
    times, days = _times(sorted(fields.hours), sorted(fields.minutes)), _days(fields)
    if not times or not days:
        return _("On the cron schedule %(cron)s") % {"cron": cron}
    if len(fields.months) < 12:
        months = _listed(MONTHS[month] for month in sorted(fields.months))
        return _("%(times)s, %(days)s, in %(months)s") % {"times": times, "days": days, "months": months}
    return _("%(times)s, %(days)s") % {"times": times, "days": days}


def _times(hours: list[int], minutes: list[int]) -> str:
    clock = [f"{hour:02}:{minute:02}" for hour in hours for minute in minutes]
    if len(clock) <= _MOST_LISTED:
        return _("At %(times)s") % {"times": _listed(clock)}
    slots = [hour * 60 + minute for hour in hours for minute in minutes]
    step = slots[1] - slots[0]
    if slots != list(range(slots[0], slots[-1] + 1, step)):
        return ""
    pace = interval_in_words(step * 60)
    if slots[0] == 0 and slots[-1] + step == 24 * 60:
        return pace
    return _("%(pace)s from %(first)s to %(last)s") % {"pace": pace, "first": clock[0], "last": clock[-1]}


def _days(fields: CronSim) -> str:
    # Cron counts from Sunday, as 0 or 7; Django from Monday.
    weekdays = sorted({(day - 1) % 7 for day in fields.weekdays if isinstance(day, int)})
    any_date, any_weekday = fields.days >= set(range(1, 32)), len(weekdays) == 7
    if (any_date and any_weekday) or (not fields.day_and and (any_date or any_weekday)):
        return _("every day")
    if any_date and all(isinstance(day, int) for day in fields.weekdays):
        if weekdays == [0, 1, 2, 3, 4]:
            return _("Monday to Friday")
        return _("on %(weekdays)s") % {"weekdays": _listed(WEEKDAYS[day] for day in weekdays)}
    if any_weekday and fields.days == {CronSim.LAST}:
        return _("on the last day of the month")
    if any_weekday and min(fields.days) > 0 and len(fields.days) <= _MOST_LISTED:
        return _("on day %(dates)s of the month") % {"dates": _listed(sorted(fields.days))}
    return ""


def _listed(items: Iterable[object]) -> str:
    return pgettext("between the items of a list", ", ").join(map(str, items))
