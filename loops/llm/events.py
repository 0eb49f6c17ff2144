"""Splits a stream of server-sent events.

The SDK's own reader hides whether `[DONE]` arrived and what came in place of a stream, and qloop needs both.
"""

import codecs
import json
from typing import Any

import orjson

from loops.llm.types import Fault

_FIELDS = (b":", b"event:", b"id:", b"retry:")
_MOST_STRAY_BYTES = 65_536


class EventReader:
    def __init__(self) -> None:
        self.done = False  # `[DONE]` has arrived
        self.stray = b""  # the start of whatever was not an event, such as a web page
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, data: bytes) -> list[bytes]:
        """The data of each event that these bytes complete. No bytes mean the end of the stream."""
        ended = not data
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = (b"\n\n" if ended else data).split(b"\n")
        if lines and self._line:
            lines[0] = b"".join([*self._line, lines[0]])
            self._line.clear()
        if rest:
            self._line.append(rest)
        if lines:
            lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line:
                payload = b"\n".join(self._data).strip()
                self._data.clear()
                if payload == b"[DONE]":
                    self.done = True
                elif payload and not self.done:
                    events.append(payload)
            elif not line.startswith(_FIELDS) and len(self.stray) < _MOST_STRAY_BYTES:
                self.stray += line[:_MOST_STRAY_BYTES] + b"\n"
        return events


def parse(payload: bytes) -> Any:
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError:
        pass
    try:
        # orjson refuses half of a surrogate pair, which a provider may send at the edge of a chunk.
        return json.loads(payload.decode(errors="replace"), strict=False)
    except ValueError, RecursionError:
        raise Fault("broken_stream", "An event in the stream was cut off or is not JSON.", "passing") from None
