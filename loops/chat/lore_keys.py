"""Finds which of a book's keys occur in a text, at a cost that follows the text and not the number of keys."""

import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import re2

from loops.formats.patterns import options, to_re2

_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_HEAD = 3
_PATTERNS_PER_SET = 256


class Key(NamedTuple):
    """A key as it is matched. Entries that share one share the work of finding it."""

    text: str
    pattern: bool = False
    case_sensitive: bool = False
    whole_word: bool = False


def make_key(written: str, case_sensitive: bool, whole_words: bool) -> Key:
    if written.startswith("/") and (source := to_re2(written)):
        return Key(source, pattern=True)
    whole_word = whole_words and len(written.split()) == 1
    return Key(written if case_sensitive else written.casefold(), False, case_sensitive, whole_word)


class PlainKeys:
    """Looks each position of the text up by its first characters, and tries only the key lengths that start so."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._keys: dict[str, list[Key]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for key in keys:
            self._keys[key.text].append(key)
            self._lengths[key.text[:_HEAD]].add(len(key.text))
        self._widths = {len(head) for head in self._lengths}

    def find(self, text: str) -> Iterator[Key]:
        lengths, keys = self._lengths, self._keys
        for width in self._widths:
            for start in [at for at in range(len(text) - width + 1) if text[at : at + width] in lengths]:
                for length in lengths[text[start : start + width]]:
                    end = start + length
                    for key in keys.get(text[start:end], ()):
                        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
                        if not key.whole_word or _WORD_CHARACTERS.isdisjoint(neighbours):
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
        encoded = text.encode(errors="replace")
        for patterns, keys in self._sets:
            yield from (keys[index] for index in patterns.Match(encoded) or ())


class KeyFinder:
    def __init__(self, keys: Iterable[Key]) -> None:
        keys = list(keys)
        self._exact = PlainKeys(key for key in keys if not key.pattern and key.case_sensitive)
        self._folded = PlainKeys(key for key in keys if not key.pattern and not key.case_sensitive)
        self.patterns = PatternKeys(key for key in keys if key.pattern)

    def plain(self, text: str) -> set[Key]:
        return {*self._exact.find(text), *self._folded.find(text.casefold())}
