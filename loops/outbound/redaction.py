"""Servers echo keys, above all in their errors. What a model or a person reads of an answer passes through here."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

SHORTEST_SECRET = 6  # shorter values, such as "true" or "v3", would blot out ordinary text
_PLAIN_HEADERS = ("accept", "accept-language", "content-type", "user-agent")
_SECRET_NAME = re.compile(r"auth|credential|dsn|key|pass|secret|sig|token", re.IGNORECASE)
_PASSWORD = re.compile(r"://[^/:]*:([^/]+)@")
_LOOKS_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{12,}|(?=.*[a-z])(?=.*[A-Z]).{16,}")


def secrets_in_headers(headers: Mapping[str, str] | None) -> Iterator[str]:
    """Each value without a scheme such as `Bearer`."""
    for name, value in (headers or {}).items():
        if name.lower() not in _PLAIN_HEADERS and not name.lower().endswith("version"):
            yield value.strip().split(" ", 1)[-1]


def secrets_by_name(values: Mapping[str, str]) -> Iterator[str]:
    """Of options or environment variables, where most values are ordinary words."""
    return (value for name, value in values.items() if _SECRET_NAME.search(name))


def secrets_in_url(url: str) -> Iterator[str]:
    """A notifier's URL, and the parts that work without the rest. Hosts and channel names are ordinary text."""
    yield url
    place, _mark, query = url.partition("?")
    options = dict(pair.partition("=")[::2] for pair in query.split("&"))
    first, *path = place.partition("://")[2].split("/")
    login, _at, host = first.rpartition("@")
    # Some services have a token where others have their host.
    parts = [*login.split(":"), *path, *options.values(), *([] if "." in host else host.split(":"))]
    random = filter(_LOOKS_RANDOM.fullmatch, parts)
    yield from map(unquote, (*_PASSWORD.findall(place), *secrets_by_name(options), *random))


def spellings(secrets: Iterable[str]) -> list[str]:
    """Each secret as text, JSON and URLs write it; the longest first."""
    found = set()
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            in_json = json.dumps(secret)[1:-1]
            found |= {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")}
    return sorted(found, key=len, reverse=True)


def redact(value: Any, secrets: list[str]) -> Any:
    """A text or JSON value without those `spellings`."""
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[secret]")
    elif isinstance(value, dict):
        return {redact(key, secrets): redact(each, secrets) for key, each in value.items()}
    elif isinstance(value, list):
        return [redact(each, secrets) for each in value]
    return value


def redact_headers(text: str, headers: Mapping[str, str] | None) -> str:
    """For an answer as it arrives, before a filter or a cut can disguise a key."""
    return redact(text, spellings(secrets_in_headers(headers)))
