"""When a task fires. Slots are found on the local clock, then turned into instants in UTC."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache, cached_property
from itertools import count
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim
from django.utils.translation import gettext as _

from loops.errors import Refusal
from loops.scheduling.cron_words import cron_in_words
from loops.scheduling.intervals import DAY, HOUR, interval_in_words
from loops.text import clean, fold, shorten

_TICK = timedelta(microseconds=1)
_HORIZON_YEARS = 50
# Whole weeks, with a leap day among them.
_SAMPLE_DAYS = 209 * 7


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" would mean something else on each worker.
    return {fold(name): name for name in available_timezones() - {"localtime"}}


def zone(name: str) -> ZoneInfo:
    """The IANA zone of that name, in any letter case."""
    known = "UTC" if name == "UTC" else _zone_names().get(fold(name[:100].strip()))
    if known is None:
        raise Refusal(
            _("“%(name)s” is not a time zone. Use a name such as Europe/London or Asia/Tokyo.")
            % {"name": shorten(clean(name), 60)}
        )
    return ZoneInfo(known)


def _instants(wall: datetime, where: ZoneInfo) -> list[datetime]:
    """When the clock shows `wall`: never if it jumps over it, twice if it goes back over it."""
    first, second = (wall.replace(tzinfo=where, fold=side).astimezone(UTC) for side in (0, 1))
    return [] if first > second else sorted({first, second})


def instant(wall: datetime, where: ZoneInfo) -> datetime:
    """The first moment at which the local clock has reached `wall`."""
    while not (found := _instants(wall, where)):
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return found[0]


@dataclass(frozen=True)
class Timetable:
    mode: str  # "fixed", "self_paced", "cron" or "once"
    time_zone: str
    created_at: datetime
    interval_seconds: int | None = None
    cron: str = ""
    at: datetime | None = None

    @property
    def runs_at_once(self) -> bool:
        return self.mode in ("fixed", "self_paced")

    def first_fire(self) -> datetime | None:
        """The first slot, not counting the immediate run. One within half an interval of that run is left out."""
        if self.mode == "fixed":
            return self.next_after(self.created_at.astimezone(UTC) + timedelta(seconds=self._seconds / 2) - _TICK)
        return self.next_after(self.created_at)

    def next_after(self, moment: datetime) -> datetime | None:
        """The first slot strictly after `moment`, in UTC."""
        moment = moment.astimezone(UTC)
        if self.mode not in ("fixed", "cron"):
            return self.at.astimezone(UTC) if self.at and self.at > moment else None
        local = moment.astimezone(self._zone)
        # Just before the clocks go back, times that have been shown already are still to come.
        repeated = local.replace(fold=1).astimezone(UTC) - moment
        ahead: list[datetime] = []
        for wall in self._walls(local.replace(tzinfo=None, fold=0) - repeated):
            slots = _instants(wall, self._zone) if self._is_frequent else [instant(wall, self._zone)]
            ahead += [slot for slot in slots if slot > moment]
            if (slots and slots[0] > moment) or wall.year > local.year + _HORIZON_YEARS:
                break
        return min(ahead, default=None)

    def count_between(self, after: datetime, until: datetime) -> int:
        """The number of slots in (after, until], counted a day at a time."""
        total, until = 0, until.astimezone(UTC)
        while (slot := self.next_after(after)) and slot <= until:
            total, after = total + 1, slot
            if self.mode == "once":
                break
            start = slot.astimezone(self._zone)
            minute = start.hour * 60 + start.minute
            end = min(until, slot + timedelta(minutes=24 * 60 - 1 - minute))
            if (slot - _TICK).astimezone(self._zone).utcoffset() == end.astimezone(self._zone).utcoffset():
                last_minute = minute + (end - slot) // timedelta(minutes=1)
                total += bisect_right(self._minutes, last_minute) - bisect_right(self._minutes, minute)
                after = end
        return total

    def fires_per_day(self) -> float | None:
        """The long-run average, or None when the task has no rhythm."""
        if self.mode == "fixed":
            return DAY / self._seconds
        if self.mode != "cron":
            return None
        days = (self.created_at.date() + timedelta(days=ahead) for ahead in range(_SAMPLE_DAYS))
        matching = sum(day.month in self._fields.months and self._fields.match_day(day) for day in days)
        return matching * len(self._minutes) / _SAMPLE_DAYS

    def in_words(self) -> str:
        if self.mode == "self_paced":
            return _("Self-paced: the agent picks each delay")
        if self.mode == "fixed":
            words = interval_in_words(self._seconds)
            if self._seconds <= HOUR:
                return words
        elif self.at:
            words = _("Once, at %(time)s") % {"time": f"{self.at.astimezone(self._zone):%Y-%m-%d %H:%M}"}
        else:
            words = cron_in_words(self.cron, self._fields)
        return _("%(schedule)s (%(zone)s)") % {"schedule": words, "zone": self._zone.key}

    def _walls(self, after: datetime) -> Iterator[datetime]:
        """The slots after a time, on a clock that never changes."""
        if self.mode == "cron":
            return CronSim(self.cron, after)
        origin = datetime.combine(self.created_at.astimezone(self._zone).date(), time())
        step = timedelta(seconds=self._seconds)
        return (origin + step * number for number in count((after - origin) // step + 1))

    @cached_property
    def _is_frequent(self) -> bool:
        """Hourly or faster: it fires whenever the clock shows a slot. Slower ones fire once for each slot."""
        if self.mode == "fixed":
            return self._seconds <= HOUR
        return self.cron.startswith("*") or len(self._fields.hours) == 24

    @cached_property
    def _minutes(self) -> list[int]:
        """The slots of a day that has any, as minutes after midnight."""
        if self.mode == "fixed":
            return list(range(0, 24 * 60, self._seconds // 60))
        return sorted(hour * 60 + minute for hour in self._fields.hours for minute in self._fields.minutes)

    @cached_property
    def _fields(self) -> CronSim:
        return CronSim(self.cron, self.created_at)

    @cached_property
    def _zone(self) -> ZoneInfo:
        return zone(self.time_zone)

    @property
    def _seconds(self) -> int:
        if not self.interval_seconds:
            raise ValueError("A fixed timetable needs an interval.")
        return self.interval_seconds
