"""The many ways in which chat files spell a time."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_AT_SIGN = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_ENGLISH = re.compile(r"([a-z]{3})[a-z]* (\d\d?), (\d{4}),? (\d\d?):(\d\d)(?::(\d\d))?\s?([ap]m)?", re.IGNORECASE)


def read_date(value: Any, zone: tzinfo = UTC) -> datetime | None:
    """The time in UTC, or None if it is unreadable. `zone` is for the spellings that mean local time."""
    try:
        moment = _moment(str(value).strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except ValueError, OverflowError:
        return None


def _moment(text: str) -> datetime:
    if text.replace(".", "", 1).isdigit():
        number = float(text)
        # Read as milliseconds, a smaller number would lie before 1974: it counts seconds.
        return _EPOCH + timedelta(milliseconds=number if number > 1e11 else number * 1000)
    if match := _AT_SIGN.fullmatch(text):
        year, month, day, hour, minute, second, millisecond = map(int, match.groups("0"))
        return datetime(year, month, day, hour, minute, second, millisecond * 1000, UTC)
    if match := _ENGLISH.fullmatch(text):
        month = _MONTHS.index(match[1].lower()) + 1
        day, year, hour, minute, second = map(int, match.groups("0")[1:6])
        if match[7]:
            hour = hour % 12 + (12 if match[7].lower() == "pm" else 0)
        return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
    return datetime.fromisoformat(text)


def write_date(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
