"""Finds a team's secrets, so that they can be kept out of what its tools bring back."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from django.db.models import Model

from loops.errors import Conflict
from loops.models import Connection, HttpService, McpServer, Notifier, Team
from loops.outbound.redaction import redact, secrets_in_headers, secrets_in_url, spellings

__all__ = ["redact", "secrets_of"]


def secrets_of(team: Team) -> list[str]:
    """For `redact`."""
    found = [os.environ.get("OPENAI_API_KEY", "")]

    def collect(rows: Iterable[Model], read: Callable[[Any], Iterable[str]]) -> None:
        for row in rows:
            with suppress(Conflict):  # what cannot be read is sent nowhere, and must not stop the other tools
                found.extend(read(row))

    collect([team], lambda row: [row.search_key])
    collect(Connection.objects.filter(team=team).only("sealed_api_key"), lambda row: [row.api_key])
    collect(Notifier.objects.filter(team=team), lambda row: secrets_in_url(row.url))
    for services in (HttpService.objects, McpServer.objects):
        rows = services.filter(team=team).only("sealed_headers", "sealed_query")
        collect(rows, lambda row: (*secrets_in_headers(row.headers), *secrets_in_headers(row.query)))
    return spellings(found)
