"""One run's recorder. It numbers events and charges, and hands them to the writer."""

import asyncio
import json
from contextlib import suppress
from typing import Any, Literal

import orjson
from django.utils import timezone
from pydantic_core import from_json

from loops import live
from loops.db import in_thread
from loops.engine.writer import Writer
from loops.llm.types import Attempt, Endpoint
from loops.models import Run
from loops.teams.connections import remember
from loops.text import clean_json

FRAME_SECONDS = 0.08


def encode(data: dict[str, Any]) -> str:
    try:
        return orjson.dumps(data).decode()
    except orjson.JSONEncodeError:  # a lone surrogate, or an integer past 64 bits
        return json.dumps(clean_json(data), ensure_ascii=False, default=repr)


class Trace:
    def __init__(self, run: Run, writer: Writer) -> None:
        self.run, self.writer = run, writer
        self.seq = self.attempts = self.rounds = 0
        # What watchers see streaming in as the answer: the model's text, or `finalize`'s argument as well.
        self.showing: Literal["text", "finalize"] | None = None
        self._draft: tuple[str, bool] = ("", False)
        self._frame: asyncio.TimerHandle | None = None

    def emit(self, type: str, /, **data: Any) -> None:
        self.seq += 1
        if type == "llm_request" and "purpose" not in data:
            self.rounds = data["round"]
        self.writer.add_event(self.run, self.seq, timezone.now(), type, encode(data))

    async def flush(self) -> None:
        await self.writer.flush()

    def close(self) -> None:
        if self._frame:
            self._frame.cancel()

    def on_attempt(self, attempt: Attempt) -> None:
        self.attempts += 1
        self.writer.add_charge(self.run, self.attempts, timezone.now(), attempt)

    def on_notice(self, kind: str, **data: Any) -> None:
        self.emit(kind, **data)
        if kind in ("llm_retry", "llm_fallback"):
            self.on_text("")

    def on_learned(self, endpoint: Endpoint, learned: dict[str, Any]) -> None:
        live.spawn(in_thread, remember, endpoint, learned)

    def on_text(self, text: str) -> None:
        if self.showing:
            self._show(text, False)

    def on_call(self, name: str, arguments: str) -> None:
        if name == self.showing:
            self._show(arguments, True)

    def _show(self, text: str, is_json: bool) -> None:
        self._draft = (text, is_json)
        self._frame = self._frame or asyncio.get_running_loop().call_later(FRAME_SECONDS, self._send_frame)

    def _send_frame(self) -> None:
        self._frame = None
        text, is_json = self._draft
        with suppress(ValueError, KeyError, TypeError):  # too little of the call has arrived
            text = from_json(text, allow_partial="trailing-strings")["capsule_text"] if is_json else text
            live.spawn(live.send, live.run(self.run.pk), "text", {"text": str(text)})
