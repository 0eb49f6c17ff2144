"""An answer's bytes as text."""

from w3lib.encoding import html_to_unicode

_FILES = ("image/", "audio/", "video/", "font/", "application/pdf")


def as_text(body: bytes, content_type: str, charset: str | None) -> str | None:
    """None for what is not text."""
    if content_type.startswith(_FILES) and not content_type.endswith("+xml"):  # a status badge in SVG is text
        return None
    _encoding, text = html_to_unicode(charset and f"charset={charset}", body)
    return None if "\0" in text[:512] else text
