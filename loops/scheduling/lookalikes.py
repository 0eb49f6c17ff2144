"""Words that people mean as a schedule or a flag, and that the rules leave in the prompt."""

import re
from difflib import get_close_matches
from itertools import islice

from django.utils.translation import gettext as _

from loops.scheduling.flags import FLAGS
from loops.scheduling.words import DASHES, plain

_REACH = 40  # characters at each end of the prompt
_COUNT = r"\d+(?:\.\d+)?"
_LONG = r"(?:weeks?|wks?|w|months?|mo|years?|yrs?|y)"
_WORDED = r"(?:a|one|two|three|four|five|six|ten|twelve|fifteen|twenty|thirty|few|other|half an?|half)"
_UNIT = rf"(?:seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|[smhd]|{_LONG})"
_DAY = r"(?:morning|evening|night|weekday|weekend|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_EAST_COUNT = rf"(?:{_COUNT}|[一二两三四五六七八九十半]+)"
_EAST_UNIT = r"(?:秒钟?|分[钟鐘間]?|[个個]?小[时時]|時間|天|日|[周週]間?|[个個]?星期|분|시간)"
_EVERY = rf"(?:every|each) (?:(?:{_COUNT}|{_WORDED}) ?{_UNIT}|hour|minute|day|week|month|year|{_DAY})"
_ADVERB = r"(?:hourly|daily|nightly|weekly|monthly)"
_EAST_EVERY = (
    rf"[每毎]隔? ?{_EAST_COUNT}? ?(?:{_EAST_UNIT}|時|朝|晚|晩)|{_EAST_COUNT} ?{_EAST_UNIT}(?:ごと|おき|毎|마다|一次)"
)
_OPENING = re.compile(
    rf"(?:{_COUNT} ?{_LONG}|{_EVERY}|{_ADVERB})(?![\w'’-])|{_EAST_EVERY}|{_EAST_COUNT} ?{_EAST_UNIT}(?!\w)"
    rf"|{_COUNT}(?:分[钟鐘]|小[时時])|{_COUNT}(?:[smhd]|min)(?=[^\x00-\x7f])"
)
_CLOSING = re.compile(rf"(?:\b(?:{_EVERY}|{_ADVERB})|{_EAST_EVERY})(?=[.!。]?$)")
_FLAG_LIKE = re.compile(rf"(?<!\S)[{DASHES}]{{2}}[^\W\d_]{{3,12}}(?![^\s=])")
_MOST_COMPARED = 50
_TELL_ME = re.compile(r"\b(?:notify|alert|ping|page|e-?mail|message) (?:me|us)\b|通知我|通知して", re.IGNORECASE)


def lookalike_notice(prompt: str) -> str:
    """For a line with no schedule, whose prompt opens or closes with something that reads like one."""
    found = _OPENING.match(plain(prompt[:_REACH])) or _CLOSING.search(plain(prompt[-_REACH:]))
    if not found:
        return ""
    return _(
        "“%(word)s” was read as part of the prompt, so this loop is self-paced: the agent picks each delay, "
        "an hour at most. For a fixed schedule, start with an interval such as 5m or 7d, or use --cron."
    ) % {"word": found[0]}


def misspelt_flag_notice(prompt: str) -> str:
    """`--notfy ops` is prompt text, and whoever typed it would wait for a message that never comes."""
    names = [name[2:] for flag in FLAGS for name in (flag.name, *flag.aliases)]
    for found in islice(_FLAG_LIKE.finditer(prompt), _MOST_COMPARED):
        typed = plain(found[0])[2:]
        if typed not in names and (close := get_close_matches(typed, names, n=1, cutoff=0.8)):
            notice = _("“%(word)s” is not a flag, so it was read as part of the prompt. Did you mean %(flag)s?")
            return notice % {"word": found[0], "flag": f"--{close[0]}"}
    return ""


def asks_to_be_told(prompt: str) -> bool:
    return bool(_TELL_ME.search(prompt))
