"""The flags of `/loop`, and how they are lifted out of a line."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.scheduling.intervals import NUMBER, opening_size
from loops.scheduling.words import DASHES, EXAMPLE, Mistake, Word, plain, with_quoted

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Flag:
    name: str
    value: str  # the placeholder; in brackets when the value may be left out
    help: StrOrPromise
    sample: str
    aliases: tuple[str, ...] = ()
    opening: str = EXAMPLE  # what must come before it in a line that works

    @property
    def typed(self) -> str:
        return f"{self.name} {self.sample}"

    @property
    def example(self) -> str:
        return f"{self.opening} {self.typed}"


MAX_TURNS = Flag("--max-turns", "N", gettext_lazy("Stop after this many runs."), "10")
MAX_CREDITS = Flag("--max-credits", "X", gettext_lazy("Stop once this many credits are spent."), "20")
DURABLE = Flag(
    "--durable",
    "[Nd]",
    gettext_lazy("Outlive the chat, and expire never or after this many days."),
    "30d",
    aliases=("--permanent", "-p"),
)
CRON = Flag(
    "--cron",
    '"EXPR"',
    gettext_lazy("Run on a five-field cron schedule instead of an interval."),
    '"0 9 * * 1-5"',
    opening="/loop check the deploy",
)
AT = Flag(
    "--at",
    "TIME",
    gettext_lazy("Run once, at HH:MM or at an ISO 8601 time."),
    "09:30",
    opening="/loop check the deploy",
)
TZ = Flag("--tz", "ZONE", gettext_lazy("Read the schedule in this time zone."), "Asia/Tokyo")
WATCH = Flag("--watch", "URL", gettext_lazy("Run only when this page has changed."), "https://example.com/status")
SELECT = Flag(
    "--select",
    "EXPR",
    gettext_lazy("Watch only this part: JMESPath for JSON, a CSS selector for HTML."),
    "main",
    opening=WATCH.example,
)
NOTIFY = Flag("--notify", "NAME", gettext_lazy("Send messages through this notifier of the team."), "ops")
FLAGS = (MAX_TURNS, MAX_CREDITS, DURABLE, CRON, AT, TZ, WATCH, SELECT, NOTIFY)

DAYS = re.compile(rf"({NUMBER})(?:d|\s*days?)")

_BY_NAME = {name[2:]: flag for flag in FLAGS for name in (flag.name, *flag.aliases) if name.startswith("--")}
_CAPS = {"maxturns": MAX_TURNS, "maxcredits": MAX_CREDITS}
_OTHER_CAP_NAMES = {"--turns": MAX_TURNS, "--max-runs": MAX_TURNS, "--credits": MAX_CREDITS}
_HEAD = re.compile(rf"([{DASHES}]{{1,3}}+)([^\s=＝]{{1,30}}+)(?:([=＝])|(?!\S))")
_STUCK_CAP = re.compile(r"(?<=.)-max-(turns|credits)(?:=[\d.]*+)?$")
_NEXT = re.compile(r"\s*+(\S*+)")
# Values that people write as two words.
_TWO_WORDS = re.compile(r"\d{4}-\d\d-\d\d \d\d?:\d\d\S*|(?:0?[1-9]|1[0-2])(?::\d\d)? [ap]\.?m\.?")
_QUOTED = {
    mark: re.compile(rf".(.*?)[{family}](?!\S)", re.DOTALL)
    for family in ('"“”„＂', "'‘’", "`", "«»", "「」")
    for mark in family
}


@dataclass(frozen=True)
class Given:
    """A flag as it stands in a line."""

    flag: Flag
    word: Word  # with its value
    value: str = ""

    def mistake(self, reason: str, **values: object) -> Mistake:
        return Mistake(reason, self.word, self.flag.typed, self.flag.example, **values)


def take_flags(line: str, position: int) -> tuple[dict[str, Given], list[Word]]:
    """The flags from `position` on, by name, and the words that are left."""
    given: list[Given] = []
    words: list[Word] = []
    while (bare := _next_word(line, position)).text:
        if found := _flag_at(line, bare):
            given.append(found)
            position = found.word.end
        else:
            words.append(with_quoted(line, bare))
            _refuse_near_cap(line, words[-1])
            position = words[-1].end
    short = _short_flags(words)
    given += [Given(DURABLE, word) for word in short]
    last_to_first = sorted(given, key=lambda each: -each.word.start)
    return {each.flag.name: each for each in last_to_first}, [word for word in words if word not in short]


def write_flag(flag: Flag, value: str) -> str:
    """The flag and its value, quoted so that `take_flags` reads the same value."""
    # After a space, a wrong lifetime would pass for the prompt instead of being refused.
    name = flag.name + ("=" if flag is DURABLE and not DAYS.fullmatch(plain(value)) else " ")
    if len(value.split()) == 1 and value[0] not in _QUOTED and value[0] not in DASHES:
        return name + value
    for opening, closing in ('""', "''", "``", "«»", "「」"):
        quoted = opening + value + closing
        if (match := _QUOTED[opening].match(quoted)) and match[1] == value:
            return name + quoted
    raise Given(flag, Word(value, 0)).mistake(_("“%(word)s” has too many kinds of quotation marks."))


def _short_flags(words: list[Word]) -> set[Word]:
    """`-p` is a flag only before the prompt or at the very end: `mkdir -p out` is text."""
    short = {word for word in words if len(word.text) == 2 and plain(word.text) == "-p"}
    others = [word for word in words if word not in short]
    prompt = others[opening_size(others) :]
    return {word for word in short if not prompt or not prompt[0].start < word.start < prompt[-1].start}


def _flag_at(line: str, word: Word) -> Given | None:
    # One hyphen opens no flag, but one longer dash does: phones turn "--" into it.
    head = _HEAD.match(line, word.start)
    flag = _BY_NAME.get(plain(head[2])) if head and head[1] not in ("-", "－") else None
    if not head or not flag:
        return None
    name = Word(head[0], word.start)
    if flag is DURABLE:
        takes_days = plain(head[2]) == "durable"
        if head[3] and not takes_days:
            raise Given(flag, word).mistake(_("“%(word)s” takes no value. Use --durable to give a number of days."))
        if not head[3]:
            return (takes_days and _with_days(line, name)) or Given(flag, name)
    value, end = _value_after(line, Given(flag, name), attached=bool(head[3]))
    if flag is AT:
        following = _next_word(line, end)
        if _TWO_WORDS.fullmatch(plain(f"{value} {following.text}")):
            value, end = f"{value} {following.text}", following.end
    return Given(flag, Word(line[word.start : end], word.start), value)


def _next_word(line: str, position: int) -> Word:
    match = _NEXT.match(line, position)
    return Word(match[1], match.start(1)) if match else Word("", position)


def _with_days(line: str, name: Word) -> Given | None:
    first = _next_word(line, name.end)
    for last in (first, _next_word(line, first.end)):
        value = line[first.start : last.end].strip("".join(_QUOTED))
        if DAYS.fullmatch(plain(value)):
            return Given(DURABLE, Word(line[name.start : last.end], name.start), value)
    return None


def _value_after(line: str, name: Given, attached: bool) -> tuple[str, int]:
    following = _next_word(line, name.word.end)
    value, end = following.text, following.end
    is_flag = value[:1] in DASHES and plain(value).lstrip("-")[:1].isalpha()
    if is_flag or (attached and following.start > name.word.end):
        value = ""
    elif pattern := _QUOTED.get(value[:1]):
        if not (quoted := pattern.match(line, following.start)):
            unclosed = Given(name.flag, Word(line[name.word.start : end], name.word.start))
            raise unclosed.mistake(_("The quotation mark in “%(word)s” is never closed."))
        value, end = quoted[1].strip(), quoted.end()
    if not value:
        raise name.mistake(_("“%(word)s” needs a value."))
    return value, end


def _refuse_near_cap(line: str, word: Word) -> None:
    """Left in the prompt, a mistyped cap would let the task spend without one."""
    if len(word.text) < 4 or not any(dash in word.text for dash in DASHES):
        return
    if word.text[0] not in DASHES:
        if stuck := _STUCK_CAP.search(plain(word.text[-40:])):
            reason = _("The cap in “%(word)s” would be lost. Put a space before it, or backticks around it.")
            raise Mistake(reason, word, example=_CAPS[f"max{stuck[1]}"].example)
        return
    name = plain(word.text).partition("=")[0]
    if name.strip("-") == "max":
        following = _next_word(line, word.end)
        if plain(following.text).startswith(("turn", "credit")):
            word = Word(line[word.start : following.end], word.start)
            name = plain(word.text).partition("=")[0]
    letters = "".join(filter(str.isalpha, name[:30]))
    close = get_close_matches(letters, _CAPS, n=1, cutoff=0.82)
    if cap := _CAPS[close[0]] if close else _OTHER_CAP_NAMES.get(name):
        reason = _("“%(word)s” is not a flag, so the task would have no cap. Did you mean %(flag)s?")
        number = re.search(r"[\d.]+$", word.text[-30:])
        raise Mistake(reason, word, f"{cap.name} {number[0]}" if number else cap.name, cap.example, flag=cap.name)
