"""A scripted model that needs no key and no network, so that a newcomer can watch a loop. It says what it is."""

import asyncio
import re
import secrets
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import orjson

from loops.i18n import gettext as _
from loops.llm import prices
from loops.llm.draft import short_id
from loops.llm.types import Answer, Endpoint, Listener, Message, ToolCall, ToolSpec, Usage
from loops.text import clean, shorten

PAUSE_SECONDS = 0.03
_URL = re.compile(r"https?://[^\s<>\"'`]+")

Move = tuple[str, str, dict[str, Any]]  # what it says, the tool, and the arguments


async def answer(
    endpoint: Endpoint, messages: Sequence[Message], tools: Sequence[ToolSpec], listener: Listener
) -> Answer:
    message = _next_message(messages, {tool.name for tool in tools})
    try:
        for word in re.finditer(r"\S+(\s+\S+)?", message.text):
            await asyncio.sleep(PAUSE_SECONDS)
            listener.on_text(message.text[: word.end()])
        for call in message.calls:
            arguments = orjson.dumps(call.arguments).decode()
            for end in range(16, len(arguments) + 16, 16):
                await asyncio.sleep(PAUSE_SECONDS)
                listener.on_call(call.name, arguments[:end])
    finally:
        results = sum(each.role == "tool" for each in messages)
        usage = Usage(800 + 150 * results, 650 + 150 * results if results else 0, 60)
        listener.on_attempt(prices.charge(endpoint, usage))
    return Answer(message, "tool_calls" if message.calls else "stop")


def _next_message(messages: Sequence[Message], offered: set[str]) -> Message:
    label = _("This is the scripted demo model.")
    closing = _("Connect a real model to get real answers.")
    if not offered:
        return Message("assistant", f"{label} {closing}")
    turn = list(takewhile(lambda message: message.role != "user", reversed(messages)))[::-1]
    request = next((clean(message.text) for message in reversed(messages) if message.role == "user"), "")
    tool_of = {call.id: call.name for message in turn for call in message.calls}
    results = {tool_of.get(message.call_id): message.text for message in turn if message.role == "tool"}
    for said, tool, arguments in _script(request, offered):
        if tool in offered and tool not in tool_of.values():
            return Message("assistant", f"{label} {said}", (_call(tool, arguments),))
    report = "\n\n".join([label, *_findings(results), closing])
    if "finalize" not in offered:
        return Message("assistant", report)
    return Message("assistant", label, (_call("finalize", {"capsule_text": report}),))


def _script(request: str, offered: set[str]) -> Iterator[Move]:
    if "profile_set" in offered:
        yield _("I will propose one small change."), "profile_set", {"field": "max_rounds", "value": 12}
        return
    if (url := _URL.search(request)) and "search_visit" in offered:
        yield _("I will read the page."), "search_visit", {"url": url[0].rstrip(".,;:!?)]")}
    else:
        words = re.findall(r"\w+", request.strip().rpartition("\n")[2])
        yield _("I will search this chat."), "chat_search", {"query": max(words, key=len, default="demo")[:40]}
    yield _("I will leave a note."), "note_add", {"text": _("The scripted demo model has run in this chat.")}
    wakeup = {"delay_seconds": 60, "reason": _("The demo model always comes back after a minute.")}
    yield _("I will choose when to run again."), "schedule_wakeup", wakeup


def _findings(results: dict[str | None, str]) -> Iterator[str]:
    for tool in ("search_visit", "chat_search", "profile_set"):
        if tool in results:
            result = shorten(" ".join(clean(results[tool]).replace("`", "'").split()), 300)
            yield _("I called %(tool)s and got: %(result)s") % {"tool": f"`{tool}`", "result": f"`{result}`"}


def _call(tool: str, arguments: dict[str, Any]) -> ToolCall:
    return ToolCall(short_id(secrets.token_hex()), tool, arguments)
