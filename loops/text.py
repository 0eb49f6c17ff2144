"""What happens to any text before it is stored, searched or counted."""

import re
import unicodedata
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Replaces NUL and lone surrogates, which PostgreSQL refuses."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def clean_json(value: Any) -> Any:
    """`clean` for every string in a JSON value."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean_json(key): clean_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [clean_json(each) for each in value]
    return value


def fold(text: str) -> str:
    """The form in which searches compare text: without case or width, in every script."""
    return unicodedata.normalize("NFKC", text).casefold()


def estimate_tokens(text: str) -> int:
    """Four ASCII characters to a token, and a token for each Chinese or Japanese one."""
    if text.isascii():
        return (len(text) + 3) // 4
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return (len(text) * 2 + extra_bytes * 3 + 7) // 8


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
