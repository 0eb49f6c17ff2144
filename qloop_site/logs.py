"""The log: one line for each event, with its run and task, and without secrets."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from loops.log_context import working_for

QUIET_SECONDS = 10
_HIDDEN = (
    # Of a URL only the host stays: a notifier's or a webhook's secret can be in any other part.
    (re.compile(r"\b(https?|wss?|postgres(?:ql)?|rediss?)://(?:[^\s/]*@)?([\w.:\[\]-]*)[^\s'\"<>]*"), r"\1://\2"),
    (
        re.compile(r"\b(?!https?:|wss?:|postgres(?:ql)?:|rediss?:)([a-z][a-z0-9+]{1,20})://[^\s'\"<>]+"),
        r"\1://[secret]",
    ),
    (re.compile(r"(/(?:hooks|setup|join|invit\w+)/)[^\s'\"<>.]{12,}"), r"\1[secret]"),
    (re.compile(r"\b(?:ql_|sk-|Bearer )[\w.~+/=-]{8,}"), "[secret]"),
)


def _environment_secrets() -> list[str]:
    values = [os.environ.get(name, "") for name in ("QLOOP_SECRET_KEY", "QLOOP_METRICS_TOKEN", "OPENAI_API_KEY")]
    values += [unquote(urlsplit(os.environ.get(name, "")).password or "") for name in ("DATABASE_URL", "REDIS_URL")]
    return [value.strip() for value in values if len(value.strip()) >= 8]


def _subject(record: logging.LogRecord) -> dict[str, Any]:
    run, task = working_for.get()
    named = {"run": run, "task": task, "reason": None, "repeats": None}
    return {name: value for name, usual in named.items() if (value := getattr(record, name, usual))}


class Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self._secrets = _environment_secrets()

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message, subject = record.levelname.lower(), self._hide(record.getMessage()), _subject(record)
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else ""
        if self.as_json:
            line = {"at": at, "level": level, "logger": record.name, "message": message, **subject}
            return json.dumps(line | ({"traceback": trace} if trace else {}))
        words = [at, level, message, *(f"{name}={value}" for name, value in subject.items())]
        return f"{' '.join(words)}\n{trace}".rstrip()

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        for pattern, replacement in _HIDDEN:
            text = pattern.sub(replacement, text)
        return text


class Repeats(logging.Filter):
    """In an outage everything fails many times a second. The same warning passes once in a while, with its count."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[Any, ...], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        key = (record.name, record.getMessage(), record.exc_info and record.exc_info[0], *_subject(record).values())
        passed_at, held_back = self._seen.get(key, (0, 0))
        if 0 <= record.created - passed_at < QUIET_SECONDS:
            self._seen[key] = (passed_at, held_back + 1)
            return False
        if len(self._seen) > 1000:
            self._seen.clear()
        self._seen[key] = (record.created, 0)
        record.repeats = held_back
        return True
