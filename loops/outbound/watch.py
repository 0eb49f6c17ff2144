"""What a watched URL shows, in a form that stays equal for as long as a person would see no change."""

import asyncio
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.changes import what_changed
from loops.outbound.client import Fetched, fetch
from loops.outbound.errors import OutboundError
from loops.outbound.json_paths import MAX_EXPRESSION_CHARS, compile_path, pick
from loops.outbound.pages import is_html
from loops.outbound.redaction import redact_headers
from loops.text import clean, shorten

__all__ = ["Sight", "check_selector", "look", "what_changed"]

# One state for every way of being down, so that a time-out after a refused connection is no news.
UNREACHABLE = "The URL cannot be reached."
_PASSING = ("UNREACHABLE", "TIMEOUT", "TOO_MANY_REDIRECTS")


@dataclass(frozen=True)
class Sight:
    state: str
    fault: str = ""  # why the watch cannot work until a person mends it
    down: bool = False  # no page came, or an error page, so it shows nothing about a fault


def check_selector(expr: str) -> None:
    """Which of the two languages applies is only known from the page."""
    with suppress(Refusal):
        compile_path(expr)
        return
    with suppress(Refusal):
        _compile_css(expr)
        return
    message = _("“%(selector)s” is neither JMESPath (such as build.state) nor a CSS selector (such as #status).")
    raise Refusal(message % {"selector": shorten(expr, 80)})


async def look(url: str, select: str = "", headers: Mapping[str, str] | None = None, stay_under: str = "") -> Sight:
    try:
        fetched = await fetch(url, headers=headers, stay_under=stay_under)
    except OutboundError as error:
        return (
            Sight(UNREACHABLE, down=True)
            if error.code in _PASSING
            else Sight(f"{UNREACHABLE} ({error.code})", error.message)
        )
    status = f"HTTP {fetched.status}"
    if fetched.status in (401, 403):
        message = _(
            "The watched URL answers %(status)d, so qloop cannot see it. "
            "Register it as an HTTP service with a valid key, or watch a page that needs no login."
        )
        return Sight(status, message % {"status": fetched.status})
    try:
        text = await asyncio.to_thread(_content, fetched, select, headers)
    except Refusal as refusal:
        # An error page is not expected to hold the selection: its status is the news.
        return Sight(status, down=True) if fetched.status >= 400 else Sight(status, refusal.message)
    if fetched.truncated:
        status += " (the page is too large: only its beginning is watched)"
    return Sight(f"{status}\n{text}".rstrip(), down=fetched.status >= 400)


def _content(fetched: Fetched, select: str, headers: Mapping[str, str] | None) -> str:
    from loops.outbound import markup

    source = redact_headers(fetched.text, headers)
    try:
        value = orjson.loads(source)
    except orjson.JSONDecodeError:
        pass
    else:
        return _json_content(value, select, source)
    if not select:
        if fetched.binary:
            return f"A file of {len(fetched.body)} bytes, SHA-256 {hashlib.sha256(fetched.body).hexdigest()}"
        if not is_html(fetched):
            return "\n".join(line.rstrip() for line in source.strip().splitlines())
        return clean(markup.visible_text([markup.parse(source)]))
    if not is_html(fetched) and not fetched.content_type.endswith("xml"):
        raise Refusal(_("--select needs HTML or complete JSON, and the watched URL gives neither."))
    if text := markup.visible_text(_compile_css(select)(markup.parse(source))):
        return clean(text)
    raise _nothing_selected(select)


def _json_content(value: Any, select: str, source: str) -> str:
    # An empty list is a value that can fill up, such as the failed jobs. Only null means that nothing is there.
    if select and (value := pick(select, value)) is None:
        raise _nothing_selected(select)
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2).decode()
    except orjson.JSONEncodeError:  # nested too deeply to lay out
        return source


def _compile_css(selector: str) -> Any:
    from cssselect import SelectorError
    from lxml import etree
    from lxml.cssselect import CSSSelector

    if len(selector) <= MAX_EXPRESSION_CHARS:
        with suppress(SelectorError, etree.XPathError, ValueError, RecursionError):
            compiled = CSSSelector(selector, translator="html")
            compiled(etree.Element("html"))  # an unknown namespace fails only in use
            return compiled
    raise Refusal(_("The page is HTML, and “%(selector)s” is not a CSS selector.") % {"selector": selector})


def _nothing_selected(select: str) -> Refusal:
    message = _("“%(selector)s” selects nothing on the watched page. Correct --select, or leave it out.")
    return Refusal(message % {"selector": select})
