"""Markdown from users and models, as HTML that can neither run nor fetch anything."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from loops.text import clean

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from nh3 import Cleaner

register = template.Library()


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    image = tokens[index]
    text = image.content or image.attrs["src"]
    already_linked = image.level > 0 and index > 0 and tokens[index - 1].type == "link_open"
    return escape(text) if already_linked else format_html('<a href="{}">{}</a>', image.attrs["src"], text)


def _aligned_cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """The parser aligns cells with a style attribute, which the content security policy forbids."""
    cell = tokens[index]
    side = str(cell.attrs.get("style", "")).removeprefix("text-align:")
    return f'<{cell.tag} align="{side}">' if side else f"<{cell.tag}>"


@cache
def _pipeline() -> tuple[MarkdownIt, Cleaner]:
    import nh3
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("th_open", _aligned_cell)
    parser.add_render_rule("td_open", _aligned_cell)
    cleaner = nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS - {"img"},
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},  # a wide table scrolls
    )
    return parser, cleaner


@register.filter
def markdown(text: str | None) -> SafeString:
    parser, cleaner = _pipeline()
    return mark_safe(cleaner.clean(parser.render(clean(str(text or "")))))


@register.filter
def glimpse(text: str) -> SafeString:
    """The start of some Markdown as plain words, for a row of a list."""
    import nh3

    return mark_safe(nh3.clean(markdown(str(text)[:160]), tags=set()))
