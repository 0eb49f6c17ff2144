"""Lore keys written as JavaScript regular expressions (`/pattern/flags`), run by RE2 in linear time."""

import re
from functools import lru_cache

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


def is_pattern(key: str) -> bool:
    return key.startswith("/") and _LITERAL.fullmatch(key) is not None


def options() -> re2.Options:
    chosen = re2.Options()
    chosen.log_errors = False
    chosen.never_capture = True
    return chosen


@lru_cache(maxsize=4096)
def to_re2(key: str) -> str | None:
    """The key in RE2's syntax. None if it is no pattern, or needs look-around or back-references."""
    literal = _LITERAL.fullmatch(key)
    if not literal or len(key) > _MAX_LENGTH:
        return None
    body, flags = _translate(literal[1]), literal[2]
    modes = "".join(mode for mode in "ims" if mode in flags)
    source = ("\\A" if "y" in flags else "") + f"(?{modes}:{body})"
    small = options()
    small.max_mem = 1 << 20
    try:
        re2.compile(body, small)  # alone, since the wrapping could balance a stray bracket
    except re2.error:
        return None
    return source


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
