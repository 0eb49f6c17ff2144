"""The text that a person would see in an HTML page."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree, html

from loops.errors import Refusal
from loops.i18n import gettext as _

_UNSEEN = {"script", "style", "template", "noscript", "iframe", "noembed", "datalist"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "dd", "details", "dialog", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "text", "title", "tr"),
    "ul",
}
_HIDING_STYLE = re.compile(r"(?:^|[;\s])display\s*:\s*none", re.IGNORECASE)

Element = Any  # lxml ships no types


def parse(markup: str) -> Element:
    # As bytes with a fixed encoding: the text is decoded already, whatever its declaration says.
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):  # the rest was dropped
        raise Refusal(_("The page's HTML is nested too deeply to be read."))
    return html.Element("html") if root is None else root


def take_title(root: Element) -> str:
    """Removes the title from the page's text. The rest of the head stays: with no <body> tag it holds content."""
    if (title := root.find("head/title")) is None:
        return ""
    title.drop_tree()
    return " ".join(title.text_content().split())


def visible_text(elements: Iterable[Element]) -> str:
    """A line for each block, with spacing made uniform. An element inside an earlier one is not repeated."""
    parts: list[str] = []
    seen: set[Element] = set()
    for element in elements:
        if element not in seen:
            _collect(element, parts, seen)
            parts.append("\n")
    lines = (" ".join(line.split()) for line in "".join(parts).split("\n"))
    return "\n".join(filter(None, lines))


def _collect(root: Element, parts: list[str], seen: set[Element]) -> None:
    preformatted = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        hidden = element is not root and _is_hidden(element)
        if element.tag in _BLOCKS and not hidden:
            parts.append("\n")
        if event == "start":
            seen.add(element)
            preformatted += element.tag == "pre"
            if hidden:
                walk.skip_subtree()
                continue
            if element.tag in ("td", "th") and element is not root and element.getprevious() is not None:
                parts.append(" | ")
            text = element.text
        else:
            preformatted -= element.tag == "pre"
            text = None if element is root else element.tail
        if text:
            parts.append(text if preformatted else text.replace("\n", " "))


def _is_hidden(element: Element) -> bool:
    return element.tag in _UNSEEN or "hidden" in element.attrib or bool(_HIDING_STYLE.search(element.get("style", "")))
