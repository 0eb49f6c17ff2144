"""One attempt: a request, its stream, and its charge."""

import asyncio
from typing import TYPE_CHECKING

from loops.llm import diagnosis, events, prices
from loops.llm.draft import Draft
from loops.llm.types import Attempt, Endpoint, Fault, Listener
from loops.llm.usage import read_cost, read_usage

if TYPE_CHECKING:
    from loops.llm.transport import Body, Transport

FIRST_OUTPUT_SECONDS = 180.0  # a local model may read its prompt for minutes
SILENCE_SECONDS = 60.0
_CLOSING_SECONDS = 0.5


class Exchange:
    def __init__(self, draft: Draft, listener: Listener, patience: int) -> None:
        self.draft = draft
        self._listener = listener
        self._patience = patience
        self._reader = events.EventReader()
        self._events = 0
        self.used_tokens = False

    async def run(self, transport: Transport, path: str, content: bytes) -> None:
        """Fills the draft with a whole answer, or raises `Fault`."""
        self.used_tokens = True  # unless the server says otherwise, it is working on the prompt
        try:
            async with asyncio.timeout(FIRST_OUTPUT_SECONDS * self._patience) as deadline:
                body = await transport.open(path, content)
                try:
                    await self._read(body, deadline)
                finally:
                    body.close()
        except TimeoutError:
            if not self._is_whole():
                seconds = (SILENCE_SECONDS if self.draft.begun else FIRST_OUTPUT_SECONDS) * self._patience
                raise Fault("stalled", f"Nothing arrived for {seconds:g} seconds.", "passing") from None
        except Fault as fault:
            # Once the answer is whole, a dropped connection loses only its usage.
            if fault.name != "broken_stream" or not self._is_whole():
                broke = fault.name == "broken_stream" and self._events > 0
                self.used_tokens = broke or self.draft.begun or bool(self.draft.usage)
                raise
        if self.draft.finish_reason == "content_filter":
            raise Fault("content_filter", "finish_reason: content_filter", "lasting")
        if self.draft.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise Fault("server_error", f"finish_reason: {self.draft.finish_reason}", "passing")

    def charge(self, endpoint: Endpoint, input_estimate: int) -> Attempt:
        reported = self.draft.usage
        if not self._is_whole() and not reported.get("total_tokens"):
            reported = {}  # some open a stream with counts of zero
        usage = read_usage(reported, input_estimate, 0)
        if usage.estimated:
            usage = read_usage(reported, input_estimate, self.draft.estimate_output())
        return prices.charge(endpoint, usage, read_cost(reported))

    async def _read(self, body: Body, deadline: asyncio.Timeout) -> None:
        now, draft, reader = asyncio.get_running_loop().time, self.draft, self._reader
        silence, renew_at = SILENCE_SECONDS * self._patience, 0.0
        while True:
            data = await body.read()
            if payloads := reader.feed(data):
                self._take(payloads)
                draft.show(self._listener)
            if not data or body.ended:
                break
            if reader.done:
                deadline.reschedule(now() + _CLOSING_SECONDS)  # only the end of the body frees the connection for reuse
            elif payloads and draft.begun and now() > renew_at:
                deadline.reschedule(now() + silence)
                renew_at = now() + silence / 20
        self._take(reader.feed(b""))
        if self._is_whole():
            return
        if reader.stray and not self.draft.begun:
            raise diagnosis.of_answer(200, reader.stray, {})
        raise Fault("broken_stream", "The stream ended before the answer was finished.", "passing")

    def _take(self, payloads: list[bytes]) -> None:
        for payload in payloads:
            event = events.parse(payload)
            self._events += 1
            try:
                self.draft.take(event[0] if isinstance(event, list) else event)
            except AttributeError, LookupError, TypeError, ValueError, RecursionError:
                raise Fault("bad_answer", payload.decode(errors="replace"), "lasting") from None

    def _is_whole(self) -> bool:
        if self.draft.finish_reason:
            return True
        # A gateway may add `[DONE]` to a stream that broke behind it. Only a call's closing brace proves an end.
        calls = self.draft.calls
        return self._reader.done and bool(calls) and all(call.is_whole() for call in calls)
