"""Keeps a conversation inside the model's context window."""

import re
from dataclasses import replace

from loops.llm.types import Message, Usage
from loops.text import estimate_tokens

KEPT_CHARACTERS = 200
NOTE = "\n[Shortened to fit the context window. Call the tool again if you need the rest.]"
_SMALLEST_WINDOW = 1024
_WINDOW = re.compile(
    r"(?:context length (?:is|of)|tokens >|tokens allowed|context size|should be \[1,|limit of)\D{0,8}(\d[\d,]{3,10})"
)


class History:
    """The messages, with a running estimate of their tokens."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.tokens = 0
        self.call_ids: set[str] = set()

    def append(self, message: Message) -> None:
        self.messages.append(message)
        self.tokens += 4 + estimate_tokens(message.text)
        for call in message.calls:
            self.call_ids.add(call.id)
            self.tokens += 8 + estimate_tokens(str(call.arguments))

    def shorten(self, tokens: int) -> tuple[int, int]:
        """Cuts about this many tokens from the tool results, oldest first. Returns the results and tokens cut."""
        results = saved = 0
        for position, message in enumerate(self.messages):
            if saved >= tokens:
                break
            if message.role != "tool" or len(message.text) <= KEPT_CHARACTERS + 2 * len(NOTE):
                continue
            before = estimate_tokens(message.text)
            kept = len(message.text) * (before - (tokens - saved)) // before - 2 * len(NOTE)
            text = message.text[: max(KEPT_CHARACTERS, kept)] + NOTE
            self.messages[position] = replace(message, text=text)
            results, saved = results + 1, saved + before - estimate_tokens(text)
        self.tokens -= saved
        return results, saved


class Gauge:
    """Compares qloop's estimates of the prompt with what one endpoint counts."""

    def __init__(self) -> None:
        self.scale = 1.0  # the endpoint's tokens for each estimated one
        self._last = (0, 0)

    def shows_cutting(self, estimate: int, usage: Usage) -> bool:
        """Takes a reading, and says whether the server seems to have dropped part of the prompt."""
        counted = usage.input_tokens
        if usage.estimated or counted < _SMALLEST_WINDOW:
            return False
        last_estimate, last_counted = self._last
        self._last = estimate, counted
        self.scale = min(max(counted / estimate, 1.0), 2.5)
        stopped_growing = estimate > last_estimate + 250 and counted <= last_counted
        return counted < estimate * 0.6 or (stopped_growing and counted < estimate)


def window_named_in(words: str) -> int | None:
    """The window that an overflow error states."""
    match = _WINDOW.search(words.lower())
    window = int(match[1].replace(",", "")) if match else 0
    return window if window >= _SMALLEST_WINDOW else None
