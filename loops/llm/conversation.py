"""A growing list of messages, and the retries, adaptations and fallback that get the next answer to it."""

import asyncio
import random
from collections.abc import Mapping, Sequence
from typing import Any

from loops.i18n import gettext as _
from loops.llm import clients, demo, prices
from loops.llm.context import Gauge, History, window_named_in
from loops.llm.diagnosis import Refused, without_key
from loops.llm.exchange import Exchange
from loops.llm.quirks import Quirks
from loops.llm.request import Request
from loops.llm.types import Answer, Endpoint, Fault, Listener, Message, ToolSpec, Usage
from loops.text import clean

MAX_ATTEMPTS = 6
ATTEMPTS_BEFORE_FALLBACK = 3
BACKOFF_SECONDS = 0.5  # the first wait; each later one is twice as long
LONGEST_WAIT_SECONDS = 120


class Conversation:
    def __init__(
        self,
        endpoint: Endpoint,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        sampling: Mapping[str, Any],
        listener: Listener,
        max_attempts: int = MAX_ATTEMPTS,
    ) -> None:
        self.pending_fault: Fault | None = None
        self._tools, self._sampling, self._listener = tools, sampling, listener
        self._max_attempts = max_attempts
        self._history = History()
        for message in messages:
            self._history.append(message)
        self._use(endpoint)

    def __len__(self) -> int:
        return len(self._history.messages)

    def append(self, message: Message) -> None:
        self._history.append(message)

    async def ask(self) -> Answer:
        """Gets the model's next message and appends it, or raises `Fault`."""
        self.pending_fault = None
        failures = 0
        recovered = False
        while True:
            try:
                answer = await self._attempt()
            except Fault as raised:
                fault = without_key(raised, self._endpoint.api_key)
            else:
                self.pending_fault = None
                self.append(answer.message)
                return answer
            if self._adapt(fault):
                continue
            failures += 1
            if failures >= self._max_attempts:
                break
            if fault.name == "context_overflow" and not recovered and self._recover(fault):
                recovered = True
            elif (wait := self._wait(fault, failures)) is not None:
                self.pending_fault = fault
                self._listener.on_notice(
                    "llm_retry", attempt=failures, fault=fault.name, message=fault.words, wait_ms=round(wait * 1000)
                )
                await asyncio.sleep(wait)
            elif fallback := self._endpoint.fallback:
                self.pending_fault = fault
                self._listener.on_notice(
                    "llm_fallback", connection=fallback.name, fault=fault.name, message=fault.words
                )
                self._use(fallback)
            else:
                break
        self.pending_fault = None
        if fault.name == "wrong_address" and self._quirks.responses:
            raise Fault("needs_responses", fault.words, "lasting")
        raise fault from None

    def _use(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._quirks = Quirks.of(endpoint)
        self._gauge = Gauge()
        self._warned = False
        self._patience = 1
        self._encode_anew()

    def _encode_anew(self) -> None:
        self._request = Request(self._endpoint, self._quirks, self._history.messages, self._tools, self._sampling)

    @property
    def _estimate(self) -> int:
        return self._request.fixed_tokens + self._history.tokens

    async def _attempt(self) -> Answer:
        endpoint, listener = self._endpoint, self._listener
        if endpoint.wire == "demo":
            return await demo.answer(endpoint, self._history.messages, self._tools, listener)
        await clients.warmed_up()
        if (room := self._room()) and self._estimate > room:
            self._shorten_to(room * 3 // 4)  # well below the limit, so that the next requests can be cached again
        request = self._request
        exchange = Exchange(request.draft(), listener, self._patience)
        try:
            async with await clients.client_for(endpoint) as transport:
                await exchange.run(transport, request.path, request.body())
        finally:
            if exchange.used_tokens:
                attempt = exchange.charge(endpoint, round(self._estimate * self._gauge.scale))
                listener.on_attempt(attempt)
        self._check_for_cutting(attempt.usage)
        draft = exchange.draft
        return Answer(draft.message(endpoint.key, self._history.call_ids), clean(draft.finish_reason or "none"))

    def _wait(self, fault: Fault, failures: int) -> float | None:
        """Seconds until this endpoint is tried again, or None if it should not be."""
        if fault.outlook != "passing" or (self._endpoint.fallback and failures >= ATTEMPTS_BEFORE_FALLBACK):
            return None
        if fault.name == "stalled":
            self._patience *= 2  # it may only be slow
        asked = (fault.retry_after or 0) if isinstance(fault, Refused) else 0
        backoff = BACKOFF_SECONDS * 2 ** (failures - 1) * random.uniform(0.6, 1)
        return max(asked, backoff) if asked <= LONGEST_WAIT_SECONDS else None

    def _adapt(self, fault: Fault) -> bool:
        if not isinstance(fault, Refused):
            return False
        late_system = any(message.role == "system" for message in self._history.messages[1:])
        if not (change := self._quirks.adapt(fault, self._request.fields(), late_system)):
            return False
        self._listener.on_notice("llm_adapted", change=change[0], message=change[1])
        self._listener.on_learned(self._endpoint, self._quirks.stored())
        self._encode_anew()
        return True

    def _room(self) -> int | None:
        """How many estimated tokens the prompt may have, if the window is known."""
        endpoint = self._endpoint
        window = endpoint.context_window or self._quirks.context_window
        window = window or prices.context_window(endpoint.model, endpoint.base_url)
        if not window:
            return None
        for_answer = min(self._sampling.get("max_tokens") or min(4096, window // 8), window // 2)
        return int((window - for_answer) / self._gauge.scale)

    def _recover(self, overflow: Fault) -> bool:
        window = window_named_in(overflow.words)
        if window and window != self._quirks.context_window:
            self._quirks.context_window = window
            self._listener.on_learned(self._endpoint, self._quirks.stored())
        # There is one more try, and the estimate has just proved too low, so cut deep.
        return self._shorten_to(min(self._estimate // 2, (self._room() or self._estimate) * 3 // 4))

    def _shorten_to(self, target: int) -> bool:
        results, tokens = self._history.shorten(self._estimate - target)
        if results:
            self._listener.on_notice("context_shortened", results=results, tokens=tokens)
            self._encode_anew()
        return results > 0

    def _check_for_cutting(self, usage: Usage) -> None:
        if self._gauge.shows_cutting(self._estimate, usage) and not self._warned:
            self._warned = True
            message = _(
                "The server counted %(counted)s tokens of a prompt of about %(sent)s, so it seems to drop the rest. "
                "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH=64000), "
                "or enter the size as the connection's context window."
            ) % {"counted": usage.input_tokens, "sent": self._estimate}
            self._listener.on_notice("llm_warning", code="prompt_cut", message=message)
