"""Finding the interval among a line's words, and rounding it to one that spaces evenly on the clock."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from loops.scheduling.words import Mistake, Word, passage, plain
from loops.text import shorten

MINUTE, HOUR, DAY = 60, 3600, 86400
MAX_DAYS = 3650
NUMBER = r"(?:\d++(?:\.\d++)?+|\.\d++)"

_EVEN = [MINUTE * n for n in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)] + [HOUR * n for n in (1, 2, 3, 4, 6, 8, 12, 24)]
_SECONDS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_UNIT = r"(?:seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)"
_STOP = r"[.,:;!。、]?"
_PART = re.compile(rf"({NUMBER}) ?({_UNIT})")
_COMPACT = re.compile(rf"-?(?:{NUMBER}{_UNIT})+{_STOP}")
_SPACED = re.compile(rf"{NUMBER} {_UNIT}{_STOP}")
_BARE_UNIT = re.compile(rf"(?:second|minute|hour|day){_STOP}")


@dataclass(frozen=True)
class Interval:
    seconds: int
    word: Word
    notice: str


def take_interval(line: str, words: list[Word]) -> tuple[Interval | None, list[Word]]:
    """The interval, if there is one, and the words that are left for the prompt."""
    if size := opening_size(words):
        return _read(line, words[:size]), words[size:]
    if _SPACED.fullmatch(spaced := _joined(words[:2])):
        number, unit = spaced.split()
        reason = _("“%(word)s” could be the interval or the start of the prompt. Write an interval as one word.")
        raise Mistake(reason, passage(line, words[0], words[1]), number + unit[0])
    for size in (2, 3):
        if len(words) >= size and _is_every(words[-size:]):
            return _read(line, words[-size:]), words[:-size]
    return None, words


def opening_size(words: list[Word]) -> int:
    """How many of the first words give the interval."""
    if _COMPACT.fullmatch(_joined(words[:1])):
        return 1
    # "every second PR" counts PRs.
    if len(words) > 2 and _joined(words[:2]) == "every second":
        return 0
    return next((size for size in (2, 3) if len(words) >= size and _is_every(words[:size])), 0)


def short_form(seconds: int) -> str:
    """An interval as it is typed: `90m`, `2h`, `3d`."""
    unit = next(unit for unit in "dhms" if seconds % _SECONDS[unit] == 0)
    return f"{seconds // _SECONDS[unit]}{unit}"


def interval_in_words(seconds: int) -> str:
    if seconds in (MINUTE, HOUR, DAY):
        return {MINUTE: _("Every minute"), HOUR: _("Every hour"), DAY: _("Every day at midnight")}[seconds]
    if seconds % DAY == 0:
        number = seconds // DAY
        words = ngettext("Every %(number)d day at midnight", "Every %(number)d days at midnight", number)
    elif seconds % HOUR == 0:
        number = seconds // HOUR
        words = ngettext("Every %(number)d hour", "Every %(number)d hours", number)
    else:
        number = seconds // MINUTE
        words = ngettext("Every %(number)d minute", "Every %(number)d minutes", number)
    return words % {"number": number}


def _joined(words: list[Word]) -> str:
    return " ".join(plain(word.text) for word in words)


def _is_every(words: list[Word]) -> bool:
    length = _joined(words[1:])
    return plain(words[0].text) == "every" and any(form.fullmatch(length) for form in (_COMPACT, _SPACED, _BARE_UNIT))


def _read(line: str, words: list[Word]) -> Interval:
    length = words[1:] or words
    typed, text = passage(line, length[0], length[-1]), _joined(length)
    parts = _PART.findall(text) or [("1", text)]
    exact = sum((Decimal(number) * _SECONDS[unit[0]] for number, unit in parts), Decimal())
    if not exact or text.startswith("-"):
        raise Mistake(_("“%(word)s” is no interval: it must be longer than zero."), typed, "1m")
    if exact > MAX_DAYS * DAY:
        raise Mistake(_("“%(word)s” is too long: an interval is at most %(days)d days."), typed, "1d", days=MAX_DAYS)
    has_seconds = any(unit[0] == "s" for _number, unit in parts)
    seconds = _nearest_even(Decimal(math.ceil(exact / MINUTE) * MINUTE) if has_seconds else exact)
    notice = ""
    if seconds != exact:
        notice = _("The interval %(typed)s was rounded to %(rounded)s, so that runs are evenly spaced on the clock.")
        notice %= {"typed": shorten(typed.text, 60), "rounded": short_form(seconds)}
    return Interval(seconds, passage(line, words[0], words[-1]), notice)


def _nearest_even(seconds: Decimal) -> int:
    days = int(seconds // DAY)
    choices = [days * DAY, (days + 1) * DAY] if days else _EVEN
    # A tie goes to the longer one, which costs less.
    return min(choices, key=lambda choice: (abs(choice - seconds), -choice))
