"""Keeps a team's secrets out of what its tools bring back."""

import json
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from loops.models import Connection, HttpService, McpServer, Notifier, Team

MIN_SECRET = 6  # shorter values, such as "true" or "v3", would blot out ordinary text


def _stored(team: Team) -> Iterator[str]:
    yield from (os.environ.get("OPENAI_API_KEY", ""), team.search_key)
    yield from (each.api_key for each in Connection.objects.filter(team=team).exclude(sealed_api_key=""))
    yield from (each.url for each in Notifier.objects.filter(team=team))
    for service in (*HttpService.objects.filter(team=team), *McpServer.objects.filter(team=team)):
        for name, value in service.headers.items():
            if name.lower() not in ("accept", "content-type", "user-agent") and not name.lower().endswith("version"):
                yield from (value, value.rpartition(" ")[2])  # with and without "Bearer"


def secrets_of(team: Team) -> list[str]:
    """Each secret as it is, and as JSON and URLs spell it; the longest first."""
    plain = {each for each in _stored(team) if len(each) >= MIN_SECRET}
    spellings = {form for each in plain for form in (each, json.dumps(each)[1:-1], quote(each, safe=""))}
    return sorted(spellings, key=len, reverse=True)


def redact(value: Any, secrets: list[str]) -> Any:
    """A text or JSON value without those secrets."""
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[secret]")
    elif isinstance(value, dict):
        return {redact(key, secrets): redact(each, secrets) for key, each in value.items()}
    elif isinstance(value, list):
        return [redact(each, secrets) for each in value]
    return value
