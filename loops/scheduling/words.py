"""The pieces of a `/loop` line, each knowing where it stands, so that an error can point at it."""

import re
from dataclasses import dataclass

from loops.text import fold, shorten

EXAMPLE = "/loop 5m check the deploy"
DASHES = "-‐‑‒–—―−－"

_PLAIN_DASHES = str.maketrans(dict.fromkeys(DASHES, "-"))
_LONGEST_FOLDED = 200
# A quoted passage belongs to one word. A mark that nothing closes, or an inch mark, is ordinary text.
_WORD = re.compile(
    r"""(?:```.*?```|``.+?``|`[^`]*+`|(?<!\d)"[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|＂[^＂]*+＂|\S)++""", re.DOTALL
)


def plain(text: str) -> str:
    """Text as syntax: without case, width or fancy dashes. Folding is slow on some long texts, and none is syntax."""
    return text.lower() if len(text) > _LONGEST_FOLDED else fold(text).translate(_PLAIN_DASHES)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def with_quoted(line: str, bare: Word) -> Word:
    """A word that ends at the first space, lengthened to hold the whole of any quoted passage that it opens."""
    match = _WORD.match(line, bare.start)
    return Word(match[0], bare.start) if match else bare


def passage(line: str, first: Word, last: Word) -> Word:
    return Word(line[first.start : last.end], first.start)


class Mistake(Exception):
    """What is wrong with a word. `fix` could stand in its place; `example` is shown when that is not enough."""

    def __init__(self, reason: str, word: Word, fix: str | None = None, example: str = EXAMPLE, **values: object):
        self.reason = reason % {"word": shorten(word.text, 60), **values}
        self.word, self.fix, self.example = word, fix, example
        super().__init__(self.reason)
