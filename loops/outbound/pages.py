"""A fetched page as text for a model to read."""

import asyncio
from dataclasses import dataclass

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.client import Fetched
from loops.outbound.errors import OutboundError

# Picking out the article drops banners and badges, which on a short page are often the whole point.
SHORT_PAGE_CHARS = 4000
# trafilatura's cost grows faster than the page.
MAX_PICKED_ELEMENTS = 10_000


@dataclass(frozen=True)
class Page:
    title: str
    text: str


async def readable(fetched: Fetched) -> Page:
    if fetched.binary:
        message = _("This address holds a file (%(type)s), not text. Only web pages, JSON and plain text can be read.")
        raise OutboundError("NOT_TEXT", message % {"type": fetched.content_type or "application/octet-stream"})
    if not is_html(fetched):
        return Page("", fetched.text)
    try:
        return await asyncio.to_thread(_read_html, fetched.text)
    except Refusal as refusal:
        raise OutboundError("TOO_LARGE", refusal.message) from None


def is_html(fetched: Fetched) -> bool:
    if fetched.content_type:
        return fetched.content_type in ("text/html", "application/xhtml+xml")
    return fetched.text.lstrip().startswith("<")


def _read_html(source: str) -> Page:
    from loops.outbound import markup

    root = markup.parse(source)
    title, text = markup.take_title(root), markup.visible_text([root])
    if len(text) > SHORT_PAGE_CHARS and root.xpath("count(//*)") <= MAX_PICKED_ELEMENTS:
        import trafilatura

        article = trafilatura.extract(root, favor_recall=True, fast=True) or ""
        if len(article) * 3 >= len(text):  # with less, the page is a list or a dashboard and no article
            text = article
    return Page(title, text)
