"""An answer's bytes as text."""


def as_text(body: bytes, content_type: str, charset: str | None) -> str | None:
    """None for what is not text."""
    if content_type.startswith(("image/", "audio/", "video/", "font/", "application/pdf")) or b"\0" in body[:512]:
        return None
    return body.decode("utf-8-sig", "replace")
