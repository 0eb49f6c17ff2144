"""Lore keys written as JavaScript regular expressions (`/pattern/flags`), run by RE2 in linear time."""

import re
from functools import lru_cache
from typing import NamedTuple

import re2

_LITERAL = re.compile(r"/((?:[^/\\]|\\.)++)/([gimsuy]*)", re.DOTALL)
_TOKEN = re.compile(
    r"\\u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|\\u(?P<code>[0-9a-fA-F]{4}|\{[0-9a-fA-F]{1,6}\})"
    r"|\\(?P<property>[pP])\{(?:Script|sc|General_Category|gc)="
    r"|\\.|\[\^\]|\(\?<\w+>|.",
    re.DOTALL,
)
# JavaScript's \s takes in the ideographic and no-break spaces; RE2's is ASCII only.
_SPACES = r"\s\v\p{Z}\x{feff}"
_MAX_LENGTH = 2000
_MAX_MEMORY = 1 << 20
_STEP_BYTES = 16


class Pattern(NamedTuple):
    source: str | None  # in RE2's syntax; None if the key is no pattern, or needs look-around or back-references
    steps: int  # what compiling it cost


def is_pattern(key: str) -> bool:
    return key.startswith("/") and _LITERAL.fullmatch(key) is not None


def options() -> re2.Options:
    chosen = re2.Options()
    chosen.log_errors = False
    chosen.never_capture = True
    return chosen


@lru_cache(maxsize=4096)
def compile_key(key: str) -> Pattern:
    literal = _LITERAL.fullmatch(key)
    if not literal or len(key) > _MAX_LENGTH:
        return Pattern(None, 0)
    body, flags = _translate(literal[1]), literal[2]
    modes = "".join(mode for mode in "ims" if mode in flags)
    source = ("\\A" if "y" in flags else "") + f"(?{modes}:{body})"
    small = options()
    small.max_mem = _MAX_MEMORY
    try:
        # Without the wrapping, which could balance a stray bracket.
        return Pattern(source, re2.compile(body, small).programsize)
    except re2.error as error:
        return Pattern(None, _MAX_MEMORY // _STEP_BYTES if "too large" in str(error) else len(body))


def _translate(body: str) -> str:
    parts, in_class = [], False
    for token in _TOKEN.finditer(body):
        text = token[0]
        if token["high"]:
            text = bytes.fromhex(token["high"] + token["low"]).decode("utf-16-be")
        elif token["code"]:
            text = "\\x{" + token["code"].strip("{}") + "}"
        elif token["property"]:
            text = "\\" + token["property"] + "{"
        elif text == r"\s":
            text = _SPACES if in_class else f"[{_SPACES}]"
        elif text[0] == "\\" and not text.isascii():
            text = text[1:]
        elif in_class:
            in_class = not text.endswith("]")
        elif text == r"\S":
            text = f"[^{_SPACES}]"
        elif text == "[^]":
            text = "(?s:.)"
        elif text.startswith("(?<"):
            text = "(?:"
        else:
            in_class = text == "["
        parts.append(text)
    return "".join(parts)
