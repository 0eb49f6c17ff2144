"""Finds which of a book's keys occur in a text, at a cost that follows the text and not the number of keys."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple
from unicodedata import normalize

import re2

from loops.formats.patterns import compile_key, options

_WORD = re.compile("[A-Za-z0-9_]+")
_HEAD_WIDTHS = (6, 4, 2, 1)
_PATTERNS_PER_SET = 256


class Key(NamedTuple):
    """A key as it is matched. Entries that share one share the work of finding it."""

    text: str
    pattern: bool = False
    case_sensitive: bool = False
    whole_word: bool = False


def make_key(written: str, case_sensitive: bool, whole_words: bool) -> Key:
    if written.startswith("/") and (source := compile_key(written).source):
        return Key(source, pattern=True)
    written = normalize("NFC", written)  # é and が can each be typed as one character or as two
    whole_word = whole_words and len(written.split()) == 1
    return Key(written if case_sensitive else written.casefold(), False, case_sensitive, whole_word)


class PlainKeys:
    """Looks up the text's words, and for other keys each position by the characters that start there."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._words: dict[str, Key] = {}
        self._others: dict[str, list[Key]] = defaultdict(list)
        self._lengths: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for key in keys:
            if key.whole_word and _WORD.fullmatch(key.text):
                self._words[key.text] = key
            else:
                width = next(width for width in _HEAD_WIDTHS if width <= len(key.text))
                self._others[key.text].append(key)
                self._lengths[tuple(key.text[:width])].add(len(key.text))
        self._widths = {len(head) for head in self._lengths}

    def find(self, text: str) -> Iterator[Key]:
        if self._words:
            yield from (self._words[word] for word in _WORD.findall(text) if word in self._words)
        for width in self._widths:
            # Built from iterators, so that the step taken for every character runs in C.
            heads = zip(*(text[shift:] for shift in range(width)), strict=False)
            for start in compress(count(), map(self._lengths.__contains__, heads)):
                for length in self._lengths[tuple(text[start : start + width])]:
                    end = start + length
                    for key in self._others.get(text[start:end], ()):
                        if not key.whole_word or not _WORD.search(
                            text[max(start - 1, 0) : start] + text[end : end + 1]
                        ):
                            yield key


class PatternKeys:
    """Runs many patterns in one pass over the text."""

    def __init__(self, keys: Iterable[Key]) -> None:
        ordered = sorted(keys)
        self._sets: list[tuple[re2.Set, list[Key]]] = []
        for start in range(0, len(ordered), _PATTERNS_PER_SET):
            self._add(ordered[start : start + _PATTERNS_PER_SET])

    def _add(self, keys: list[Key]) -> None:
        patterns = re2.Set.SearchSet(options())
        try:
            for key in keys:
                patterns.Add(key.text)
            patterns.Compile()
        except re2.error:  # too large together
            if len(keys) > 1:
                self._add(keys[: len(keys) // 2])
                self._add(keys[len(keys) // 2 :])
        else:
            self._sets.append((patterns, keys))

    def find(self, text: str) -> Iterator[Key]:
        encoded = text.encode(errors="replace") if self._sets else b""
        for patterns, keys in self._sets:
            yield from (keys[index] for index in patterns.Match(encoded) or ())


class KeyFinder:
    def __init__(self, keys: Iterable[Key]) -> None:
        keys = list(keys)
        self._exact = PlainKeys(key for key in keys if not key.pattern and key.case_sensitive)
        self._folded = PlainKeys(key for key in keys if not key.pattern and not key.case_sensitive)
        self.patterns = PatternKeys(key for key in keys if key.pattern)

    def plain(self, text: str) -> set[Key]:
        text = normalize("NFC", text)
        return {*self._exact.find(text), *self._folded.find(text.casefold())}
