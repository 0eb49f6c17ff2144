"""Catches a save over someone else's change, for things that keep no versions."""

import zlib
from typing import Any

import orjson
from django.utils.translation import gettext as _

from loops.errors import Conflict


def fingerprint(stored: Any) -> str:
    return f"{zlib.crc32(orjson.dumps(stored, option=orjson.OPT_SORT_KEYS)):08x}"


def require_unchanged(stored: Any, seen: str | None) -> None:
    if seen and seen != fingerprint(stored):
        message = _(
            "Someone changed this while you were editing, so nothing was saved. "
            "Open it in another tab to compare, or save again to replace their change with yours."
        )
        raise Conflict(message, "stale")
