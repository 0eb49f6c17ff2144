"""Reading a `/loop` line. The chat box, the board's form, the API and the command line all come through here."""

import re
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from loops.errors import Refusal
from loops.scheduling import flag_values, flags
from loops.scheduling.flags import Flag, Given, take_flags, write_flag
from loops.scheduling.intervals import Interval, opening_size, take_interval
from loops.scheduling.lookalikes import lookalike_notice, misspelt_flag_notice
from loops.scheduling.timetable import Timetable, zone
from loops.scheduling.words import EXAMPLE, Mistake, Word
from loops.text import clean, fold, shorten

MAX_PROMPT_BYTES = 100 * 1024
DEFAULT_LIFETIME = timedelta(days=7)

_LONGEST_LINE = MAX_PROMPT_BYTES + 4096
_LONGEST_EXAMPLE = 300
_COMMAND = re.compile(r"[\s\ufeff\u200b]*+[/／](\w[\w－-]{0,99}+)(?:\s++|\Z)")


class LineError(Refusal):
    """`word` stands at index `position` of the text; `example` is a line that works; `reason` leaves that out."""

    def __init__(
        self, message: str, word: str = "", position: int = 0, example: str = EXAMPLE, reason: str = ""
    ) -> None:
        super().__init__(message)
        self.word, self.position, self.example, self.reason = word, position, example, reason or message


@dataclass(frozen=True)
class LoopLine:
    timetable: Timetable
    prompt: str = ""
    max_turns: int | None = None
    max_credits: Decimal | None = None
    durable: bool = False
    expires_at: datetime | None = None
    watch_url: str = ""
    select: str = ""
    notify: str = ""
    notices: tuple[str, ...] = ()

    def first_fires(self) -> list[datetime]:
        """A few, and no more than the turn cap leaves. A watch may pass any number without using a turn."""
        left = self.max_turns - self.timetable.runs_at_once if self.max_turns and not self.watch_url else 4
        return self.next_fires(4)[:left]

    def next_fires(self, count: int = 5) -> list[datetime]:
        """The coming slots before the expiry, not counting an immediate first run."""
        fires: list[datetime] = []
        fire = self.timetable.first_fire()
        while fire and len(fires) < count and (not self.expires_at or fire < self.expires_at):
            fires.append(fire)
            fire = self.timetable.next_after(fire)
        return fires


def split_command(text: str) -> tuple[str, str] | None:
    """The name of the slash command that opens the text, and the rest. A path such as `/var/log` is no command."""
    match = _COMMAND.match(text)
    return (fold(match[1]), text[match.end() :]) if match else None


def parse(
    text: str, *, now: datetime, time_zone: str, commands: Container[str] = (), prompt: str | None = None
) -> LoopLine:
    """What a whole line, `/loop` included, asks for. A `prompt` is taken as it is, and never searched for flags."""
    if not 1970 <= now.year < 9000:
        raise LineError(_("The year %(year)d is out of range.") % {"year": now.year})
    where, text = zone(time_zone), clean(text)
    now = (now if now.tzinfo else now.replace(tzinfo=where)).astimezone(UTC)
    if prompt is not None:
        prompt = clean(prompt) if prompt.strip() else ""
        text = text.removesuffix(f"\n{prompt}")
    try:
        return _read(text, now, where, commands, prompt)
    except Mistake as mistake:
        if mistake.fix is not None and prompt is None and len(text) <= _LONGEST_EXAMPLE:
            # The best example is the person's own line, mended.
            pieces = (text[: mistake.word.start].strip(), mistake.fix, text[mistake.word.end :].strip())
            mended = " ".join(filter(None, pieces))
            with suppress(Mistake):
                _read(mended, now, where, commands, None)
                mistake.example = mended
        raise _error(mistake) from None


def parse_turns(text: str) -> int:
    return _parse_cap(flag_values.turns, flags.MAX_TURNS, text)


def parse_credits(text: str) -> Decimal:
    return _parse_cap(flag_values.credits, flags.MAX_CREDITS, text)


def _parse_cap[T](read: Callable[[Given], T], flag: Flag, text: str) -> T:
    text = clean(text).strip()
    try:
        return read(Given(flag, Word(text, 0), text))
    except Mistake as mistake:
        raise LineError(mistake.reason, text, 0, mistake.example) from None


def compose(
    *,
    prompt: str,
    interval: str = "",
    cron: str = "",
    at: str = "",
    time_zone: str = "",
    max_turns: str = "",
    max_credits: str = "",
    durable: str = "",
    watch_url: str = "",
    select: str = "",
    notify: str = "",
) -> str:
    """The line for a form's fields. Give `parse` the prompt as well, in case it has words that look like flags."""
    values = {
        flags.CRON: cron,
        flags.AT: at,
        flags.TZ: time_zone,
        flags.MAX_TURNS: max_turns,
        flags.MAX_CREDITS: max_credits,
        flags.DURABLE: durable,
        flags.WATCH: watch_url,
        flags.SELECT: select,
        flags.NOTIFY: notify,
    }
    try:
        pieces = ["/loop", _write_interval(clean(interval))] if interval.strip() else ["/loop"]
        for flag, typed in values.items():
            if value := " ".join(clean(typed).strip().splitlines()):
                pieces.append(flag.name if (flag, value) == (flags.DURABLE, "forever") else write_flag(flag, value))
    except Mistake as mistake:
        raise _error(mistake) from None
    head = " ".join(pieces)
    if not prompt.strip():
        return head
    with suppress(Mistake):
        if _split(f"{head} {prompt}")[2].text == prompt:
            return f"{head} {prompt}"
    # On a line of its own, `parse` can tell exactly where a prompt that it was given begins.
    return f"{head}\n{prompt}"


def usage() -> str:
    examples = (EXAMPLE, "/loop watch CI until it is green --max-credits 20", flags.CRON.example)
    return "\n".join(
        [
            _("`/loop [interval] [flags] [prompt]` runs a prompt again and again."),
            "",
            _("With an interval (`5m`, `2h`, `1d`) it runs on the clock. Without one, the agent picks each delay."),
            _("Without a prompt it works through the task list, if there is one."),
            _("It ends when this chat is closed or after 7 days, unless it is durable. `/crontab` shows every task."),
            "",
            *(f"- `{flag.name} {flag.value}`: {flag.help}" for flag in flags.FLAGS),
            "",
            "```",
            *examples,
            "```",
        ]
    )


def _error(mistake: Mistake) -> LineError:
    message = _("%(reason)s This line works: %(example)s") % {"reason": mistake.reason, "example": mistake.example}
    return LineError(message, mistake.word.text, mistake.word.start, mistake.example, mistake.reason)


def _write_interval(text: str) -> str:
    for words in (text.split(), ["every", *text.split()]):
        if opening_size([Word(word, 0) for word in words[:4]]) == len(words):
            return " ".join(words)
    raise Mistake(_("“%(word)s” is not an interval. Give a number and s, m, h or d."), Word(text, 0))


def _read(line: str, now: datetime, where: ZoneInfo, commands: Container[str], prompt: str | None) -> LoopLine:
    given, interval, rest = _split(line)
    if prompt is not None:
        if rest.text not in ("", prompt):
            raise Mistake(_("“%(word)s” is neither an interval nor a flag."), rest)
        rest = Word(prompt, rest.start)
    _check_prompt(rest, commands)

    def value[T](flag: Flag, read: Callable[[Given], T]) -> T | None:
        return read(given[flag.name]) if flag.name in given else None

    timetable = _timetable(given, interval, value(flags.TZ, flag_values.time_zone) or where, now)
    durable = flags.DURABLE.name in given
    lifetime = value(flags.DURABLE, flag_values.lifetime) if durable else DEFAULT_LIFETIME
    notice = interval.notice if interval else lookalike_notice(rest.text) if timetable.mode == "self_paced" else ""
    loop = LoopLine(
        timetable=timetable,
        prompt=rest.text,
        max_turns=value(flags.MAX_TURNS, flag_values.turns),
        max_credits=value(flags.MAX_CREDITS, flag_values.credits),
        durable=durable,
        expires_at=now + lifetime if lifetime else None,
        watch_url=value(flags.WATCH, flag_values.url) or "",
        select=value(flags.SELECT, lambda each: flag_values.text(each, flag_values.LONGEST_SELECT)) or "",
        notify=value(flags.NOTIFY, lambda each: flag_values.text(each, flag_values.LONGEST_NAME)) or "",
        notices=tuple(filter(None, (notice, misspelt_flag_notice(rest.text if prompt is None else "")))),
    )
    _check_together(loop, given)
    return loop


def _split(line: str) -> tuple[dict[str, Given], Interval | None, Word]:
    """The flags, the interval and the prompt."""
    command = split_command(line)
    if not command or command[0] != "loop":
        first = re.search(r"\S+", line)
        word = Word(first[0], first.start()) if first else Word("", 0)
        raise Mistake(_("A loop starts with /loop, not with “%(word)s”."), word)
    start = len(line) - len(command[1])
    if len(line) > _LONGEST_LINE:
        raise _too_long(Word(command[1], start))
    given, words = take_flags(line, start)
    interval, words = take_interval(line, words)
    if not words:
        return given, interval, Word("", len(line))
    rest = "".join(_gap(line[left.end : right.start]) + right.text for left, right in pairwise(words))
    return given, interval, Word(words[0].text + rest, words[0].start)


def _gap(between: str) -> str:
    """The space between two words of the prompt. Where flags stood, one side's space is kept: a line break first."""
    before, after = between[: len(between) - len(between.lstrip())], between[len(between.rstrip()) :]
    return after if after.count("\n") >= max(1, before.count("\n")) else before


def _too_long(prompt: Word) -> Mistake:
    reason = _("The prompt that starts with “%(word)s” is over the limit of 100 KB.")
    return Mistake(reason, Word(prompt.text[:30], prompt.start))


def _check_prompt(prompt: Word, commands: Container[str]) -> None:
    if len(prompt.text.encode()) > MAX_PROMPT_BYTES:
        raise _too_long(prompt)
    if command := split_command(prompt.text):
        word = Word(prompt.text.split(maxsplit=1)[0], prompt.start)
        if command[0] == "loop":
            raise Mistake(_("“%(word)s” cannot run inside a loop: every run would make another task."), word)
        if command[0] not in commands:
            reason = _("“%(word)s” is not one of the team's saved prompts. If it is a path, put it in backticks.")
            raise Mistake(reason, word)


def _timetable(given: dict[str, Given], interval: Interval | None, where: ZoneInfo, now: datetime) -> Timetable:
    cron, at = given.get(flags.CRON.name), given.get(flags.AT.name)
    # A cron line without its quotes spills into the prompt, so its own fault is named first.
    timetable = flag_values.cron(cron, where, now) if cron else flag_values.once(at, where, now) if at else None
    schedules = [each.word for each in (cron, at, interval) if each]
    if len(schedules) > 1:
        reason = _("“%(word)s” and “%(other)s” are two schedules, and a task has one.")
        raise Mistake(reason, schedules[1], "", other=shorten(schedules[0].text, 60))
    if interval:
        return Timetable("fixed", where.key, now, interval_seconds=interval.seconds)
    return timetable or Timetable("self_paced", where.key, now)


def _check_together(loop: LoopLine, given: dict[str, Given]) -> None:
    if loop.watch_url and loop.timetable.mode not in ("fixed", "cron"):
        reason = _("“%(word)s” needs an interval or --cron, to say how often to look.")
        raise Mistake(reason, given[flags.WATCH.name].word, example=flags.WATCH.example)
    if loop.select and not loop.watch_url:
        reason = _("“%(word)s” narrows a watched page, so it needs --watch.")
        raise Mistake(reason, given[flags.SELECT.name].word, example=flags.SELECT.example)
    if not loop.timetable.runs_at_once and not loop.next_fires(1):
        schedule = (given.get(flags.CRON.name) or given[flags.AT.name]).word
        reason = _("With “%(word)s” the task would expire before its first run. Use --durable to keep it longer.")
        example = f"{flags.CRON.example} --durable"
        if loop.durable:
            raise Mistake(reason, given[flags.DURABLE.name].word, "--durable", example)
        raise Mistake(reason, schedule, f"{schedule.text} --durable", example)
