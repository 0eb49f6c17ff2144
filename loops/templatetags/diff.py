"""A word-by-word comparison whose cost grows about as fast as the texts do.

difflib alone is quadratic or worse. So phrases that occur once in each text are matched first, and difflib sees
only short pieces of what lies between them.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from html import escape
from itertools import pairwise

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
WORD = re.compile(rf"[^\W{UNSPACED}]+|\s+|.")
PHRASE = 6
PIECE = 80

Pair = tuple[int, int]


def _single_phrases(words: list[str]) -> dict[tuple[str, ...], int]:
    phrases = [tuple(words[start : start + PHRASE]) for start in range(len(words) - PHRASE + 1)]
    counts = Counter(phrases)
    return {phrase: start for start, phrase in enumerate(phrases) if counts[phrase] == 1}


def _anchors(old: list[str], new: list[str]) -> list[Pair]:
    """The longest chain of single phrases that stand in the same order in both texts."""
    in_new = _single_phrases(new)
    pairs = [(start, in_new[phrase]) for phrase, start in _single_phrases(old).items() if phrase in in_new]
    ends: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = []
    link = ends[-1] if ends else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]


def _between(old: list[str], new: list[str], start: Pair, end: Pair) -> Iterator[Pair]:
    """The places of equal words from one anchor up to the next."""
    (i, j), (old_end, new_end) = start, end
    while i < old_end and j < new_end and old[i] == new[j]:
        yield i, j
        i, j = i + 1, j + 1
    tail = 0
    while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end, tail = old_end - 1, new_end - 1, tail + 1
    while i < old_end and j < new_end:
        pieces = old[i : min(i + PIECE, old_end)], new[j : min(j + PIECE, new_end)]
        for block in SequenceMatcher(str.isspace, *pieces).get_matching_blocks():
            yield from ((i + block.a + step, j + block.b + step) for step in range(block.size))
        i, j = i + PIECE, j + PIECE
    yield from ((old_end + step, new_end + step) for step in range(tail))


def _equal_words(old: list[str], new: list[str]) -> list[Pair]:
    """Without lone spaces between two changes, which would chop a rewritten phrase into confetti."""
    end = (len(old), len(new))
    stops = [(0, 0), *_anchors(old, new), end]
    equal = [pair for start, stop in pairwise(stops) for pair in _between(old, new, start, stop)]
    touching = {(-1, -1), *equal, end}
    return [(i, j) for i, j in equal if old[i] != " " or (i - 1, j - 1) in touching or (i + 1, j + 1) in touching]


@register.simple_tag
def word_diff(before: object, after: object) -> SafeString:
    old, new = (WORD.findall("" if text is None else str(text).replace("\r\n", "\n")) for text in (before, after))
    parts: list[str] = []
    for (last_i, last_j), (i, j) in pairwise([(-1, -1), *_equal_words(old, new), (len(old), len(new))]):
        if i > last_i + 1:
            parts.append(format_html("<del>{}</del>", "".join(old[last_i + 1 : i])))
        if j > last_j + 1:
            parts.append(format_html("<ins>{}</ins>", "".join(new[last_j + 1 : j])))
        if i < len(old):
            parts.append(escape(old[i]))
    return mark_safe(f'<span class="diff">{"".join(parts)}</span>')
