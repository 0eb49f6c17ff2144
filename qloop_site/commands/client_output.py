"""What the commands print. Results go to standard output, and progress to standard error."""

import json
import re
from datetime import datetime
from typing import Any

import click

# Control codes could move the cursor or set the clipboard, and direction overrides could disguise a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def counted(amount: object, unit: str, units: str = "") -> str:
    return f"{amount} {unit if str(amount) == '1' else units or f'{unit}s'}"


def usage(task: dict[str, Any]) -> str:
    turns, credits = (
        "/".join(number(each) for each in (task[f"{unit}_used"], task[f"max_{unit}"]) if each is not None)
        for unit in ("turns", "credits")
    )
    return f"{counted(turns, 'turn')} · {credits} credits"


def next_fire(task: dict[str, Any]) -> str:
    """On this machine's clock."""
    return f"{datetime.fromisoformat(task['next_fire_at']).astimezone():%m-%d %H:%M}" if task["next_fire_at"] else "-"


class Output:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json

    def result(self, data: Any, text: str = "") -> None:
        if self.as_json:
            click.echo(json.dumps(data))  # in ASCII, so it holds no control code
        elif text:
            click.echo(printable(text))

    def progress(self, text: str, color: str | None = None) -> None:
        if not self.as_json:
            click.secho(printable(text), err=True, fg=color, dim=not color)

    def notice(self, text: str) -> None:
        """What a person should hear of even while a program reads the results."""
        click.secho(printable(text), err=True, fg="yellow")

    def table(self, data: Any, rows: list[list[str]]) -> None:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        self.result(data, "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows))
