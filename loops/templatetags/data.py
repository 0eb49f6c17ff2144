"""Parts of texts that may be long, and JSON from models and tools laid out as fields."""

from typing import Any

import orjson
from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from loops.text import shorten

register = template.Library()

MOST_CHARACTERS = 8_000
MOST_ITEMS = 30
DEEPEST = 3
SURROUNDINGS = 60


def _left_out(sentence: str) -> SafeString:
    return format_html('<span class="help left-out">{}</span>', sentence)


@register.filter
def excerpt(text: Any) -> SafeString:
    """The text, or its start and how much is missing."""
    text = str(text)
    if (more := len(text) - MOST_CHARACTERS) <= 0:
        return format_html("{}", text)
    rest = _("%(count)s more characters are in the download.") % {"count": f"{more:,}"}
    return format_html("{}{}", text[:MOST_CHARACTERS], _left_out(rest))


@register.filter
def as_fields(value: Any, depth: int = 0) -> SafeString:
    if isinstance(value, str):
        return excerpt(value)
    if not (value and isinstance(value, dict | list)) or depth == DEEPEST:
        return format_html("<code>{}</code>", excerpt(orjson.dumps(value).decode()))
    pairs = list(value.items() if isinstance(value, dict) else enumerate(value, 1))
    shown = ((name, as_fields(each, depth + 1)) for name, each in pairs[:MOST_ITEMS])
    more = len(pairs) - MOST_ITEMS
    return format_html(
        '<dl class="fields">{}</dl>{}',
        format_html_join("", "<dt>{}</dt><dd>{}</dd>", shown),
        _left_out(_("%(count)s more items are in the download.") % {"count": more}) if more > 0 else "",
    )


@register.simple_tag
def marked(text: str, word: str, position: int) -> SafeString:
    """The word marked in its surroundings, or alone if it does not stand at that position."""
    end = position + len(word)
    if text[position:end] != word:
        return format_html("<mark>{}</mark>", word)
    start = max(position - SURROUNDINGS, 0)
    before, after = "…" * bool(start) + text[start:position], shorten(text[end:], SURROUNDINGS)
    return format_html("{}<mark>{}</mark>{}", before, word, after)
