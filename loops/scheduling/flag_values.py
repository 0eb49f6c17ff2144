"""What each flag's value means, or why it cannot be used."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSimError
from django.utils.translation import gettext as _

from loops.errors import Refusal
from loops.scheduling.flags import DAYS, Given
from loops.scheduling.intervals import DAY, MAX_DAYS, NUMBER
from loops.scheduling.timetable import Timetable, instant, zone
from loops.scheduling.words import plain

MOST_TURNS = 10**9
# In micro-credits this leaves a 64-bit column room for the last run's overshoot.
MOST_CREDITS = 10**12
LONGEST_URL, LONGEST_SELECT, LONGEST_NAME, LONGEST_CRON = 2000, 500, 100, 200

_MICRO = Decimal("0.000001")
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


def turns(given: Given) -> int:
    text = plain(given.value)
    if not text.isdecimal() or not 0 < Decimal(text) <= MOST_TURNS:
        reason = _("“%(word)s” is not a turn cap. Give a whole number from 1 to %(most)d.")
        raise given.mistake(reason, most=MOST_TURNS)
    return int(Decimal(text))


def credits(given: Given) -> Decimal:
    text = plain(given.value)
    if not re.fullmatch(NUMBER, text) or not 0 < Decimal(text) <= MOST_CREDITS:
        reason = _("“%(word)s” is not a credit cap. Give a number above 0, such as 2.5, and at most %(most)d.")
        raise given.mistake(reason, most=MOST_CREDITS)
    amount = Decimal(text).quantize(_MICRO)
    if amount != Decimal(text):
        raise given.mistake(_("“%(word)s” is too fine: a credit cap has at most six decimals."))
    return Decimal(f"{amount.normalize():f}")


def lifetime(given: Given) -> timedelta | None:
    if not given.value:
        return None
    days = DAYS.fullmatch(plain(given.value))
    if not days or not 0 < Decimal(days[1]) <= MAX_DAYS:
        reason = _("“%(word)s” is not a lifetime. Give a number of days above 0 and at most %(most)d, such as 30d.")
        raise given.mistake(reason, most=MAX_DAYS)
    return timedelta(seconds=max(1, int(Decimal(days[1]) * DAY)))


def time_zone(given: Given) -> ZoneInfo:
    try:
        return zone(given.value)
    except Refusal:
        raise given.mistake(_("“%(word)s” names no time zone. Use a name such as Europe/London.")) from None


def cron(given: Given, where: ZoneInfo, now: datetime) -> Timetable:
    fields = plain(text(given, LONGEST_CRON)).upper().split()
    if len(fields) != 5:
        raise given.mistake(_("“%(word)s” needs five fields in quotes: minute, hour, day, month and weekday."))
    timetable = Timetable("cron", where.key, now, cron=" ".join(fields))
    try:
        if timetable.first_fire():
            return timetable
    except CronSimError:
        pass
    raise given.mistake(_("“%(word)s” can never fire. Check each field: minute, hour, day, month and weekday."))


def once(given: Given, where: ZoneInfo, now: datetime) -> Timetable:
    typed = plain(given.value).upper()
    if clock := _TIME_OF_DAY.fullmatch(typed):
        daily = Timetable("cron", where.key, now, cron=f"{clock[2]} {clock[1]} * * *")
        return Timetable("once", where.key, now, at=daily.first_fire())
    try:
        at = datetime.fromisoformat(typed)
        at = at.astimezone(UTC) if at.tzinfo else instant(at, where)
    except ValueError, OverflowError:
        reason = _("“%(word)s” is not a time. Use HH:MM on the 24-hour clock, or ISO 8601 such as 2030-01-31T09:30.")
        raise given.mistake(reason) from None
    if at <= now:
        raise given.mistake(_("“%(word)s” is in the past."))
    if at - now > timedelta(days=MAX_DAYS):
        raise given.mistake(_("“%(word)s” is more than %(days)d days away."), days=MAX_DAYS)
    return Timetable("once", where.key, now, at=at)


def url(given: Given) -> str:
    address = text(given, LONGEST_URL)
    try:
        parts = urlsplit(address)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or " " in address or not address.isprintable():
        raise given.mistake(_("“%(word)s” is not a web address. Give a whole one, starting with http:// or https://."))
    return address


def text(given: Given, longest: int) -> str:
    if len(given.value) > longest:
        raise given.mistake(_("“%(word)s” is too long: the limit is %(most)d characters."), most=longest)
    return given.value
