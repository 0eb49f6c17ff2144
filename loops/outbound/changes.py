"""Tells an agent how a watched page changed, in a bounded text."""

import re
from collections import defaultdict
from collections.abc import Iterator

MAX_CHARS = 8000
SHORT_PAGE_CHARS = 1500
CONTEXT_LINES = 3
LONGEST_LINE = 300

_CLAUSE_END = re.compile(r'(?<=[.!?;,])\s+|(?<=[。！？，；])|(?<=,)(?=")')
_SAME, _GONE, _NEW = " ", "-", "+"
_Line = tuple[str, str]  # one of the three marks, and the text


def what_changed(before: str | None, after: str) -> str:
    if before is None:
        return f"This is the first look. It shows:\n{_beginning(after)}"
    if before == after:
        return f"Nothing changed since the last run. It still shows:\n{_beginning(after)}"
    lines = list(_compare(_lines(before), _lines(after)))
    diff = _with_context(lines, CONTEXT_LINES)
    if len(diff) > MAX_CHARS:
        diff = _with_context(lines, 1)
    if len(diff) > MAX_CHARS:  # each side gets a share, so that what went cannot crowd out what came
        diff = f"{_first(lines, _GONE, MAX_CHARS // 4)}\n{_first(lines, _NEW, MAX_CHARS * 3 // 4)}".strip()
    report = f"Changed since the last run (- was there before, + is new):\n{diff or '(only spacing)'}"
    return f"{report}\n\nIt now shows:\n{after}" if len(after) <= SHORT_PAGE_CHARS else report


def _beginning(text: str) -> str:
    left_out = len(text) - MAX_CHARS
    return text if left_out <= 0 else f"{text[:MAX_CHARS]}\n[{left_out} more characters not shown]"


def _lines(text: str) -> list[str]:
    """Long lines are cut at their clauses, so that a change deep inside one is shown, and not just its start."""
    lines = []
    for line in text.split("\n"):
        for clause in _CLAUSE_END.split(line) if len(line) > LONGEST_LINE else [line]:
            lines += [clause[at : at + LONGEST_LINE] for at in range(0, len(clause), LONGEST_LINE)]
    return lines


def _compare(old: list[str], new: list[str]) -> Iterator[_Line]:
    """One pass that rejoins the two sides at a near, rare shared line. difflib is quadratic or worse on tables."""
    in_old, in_new = _Places(old), _Places(new)
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield _SAME, old[i]
            i, j = i + 1, j + 1
            continue
        to_add, to_drop = in_new.cost(old[i], j), in_old.cost(new[j], i)
        replaced = old[i + 1 : i + 3] == new[j + 1 : j + 3] or to_add == to_drop == float("inf")
        if replaced or to_drop <= to_add:
            yield _GONE, old[i]
            i += 1
        if replaced or to_drop > to_add:
            yield _NEW, new[j]
            j += 1
    yield from ((_GONE, line) for line in old[i:])
    yield from ((_NEW, line) for line in new[j:])


class _Places:
    def __init__(self, lines: list[str]) -> None:
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place in reversed(range(len(lines))):
            self._places[lines[place]].append(place)

    def cost(self, line: str, start: int) -> float:
        """Of rejoining at the line's next place from `start`. A common line, such as "OK", proves little."""
        places = self._places.get(line, [])
        while places and places[-1] < start:
            places.pop()
        return (places[-1] - start) * len(places) if places else float("inf")


def _with_context(lines: list[_Line], context: int) -> str:
    shown: list[str] = []
    end = 0
    for place, (mark, _text) in enumerate(lines):
        if mark != _SAME:
            if place - context > end:
                shown.append("…")
            start, end = max(end, place - context), place + context + 1
            shown += map(" ".join, lines[start:end])
    return "\n".join(shown)


def _first(lines: list[_Line], mark: str, room: int) -> str:
    marked = [" ".join(line) for line in lines if line[0] == mark]
    for count, line in enumerate(marked):
        room -= len(line) + 1
        if room < 0:
            return "\n".join([*marked[:count], f"[{len(marked) - count} more {mark} lines not shown]"])
    return "\n".join(marked)
