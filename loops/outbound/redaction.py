"""Servers echo headers, above all in their errors. What a model reads of an answer passes through here."""

import json
from collections.abc import Mapping
from urllib.parse import quote

SHORTEST_SECRET = 6
_PLAIN_HEADERS = ("accept", "accept-language", "content-type", "user-agent")


def redact(text: str, headers: Mapping[str, str] | None) -> str:
    """Hides each header's value, without a scheme such as `Bearer`, as it is written in text, JSON or a URL."""
    for name, value in (headers or {}).items():
        secret = value.strip().split(" ", 1)[-1]
        if len(secret) < SHORTEST_SECRET or name.lower() in _PLAIN_HEADERS or name.lower().endswith("-version"):
            continue
        in_json = json.dumps(secret)[1:-1]
        for spelling in {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")}:
            text = text.replace(spelling, "[hidden]")
    return text
