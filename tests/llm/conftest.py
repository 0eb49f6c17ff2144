import asyncio
import uuid

import pytest

from loops.llm import clients, conversation, demo
from loops.llm.conversation import Conversation
from loops.llm.types import Endpoint, Fault, Message, ToolSpec
from tests.stand_ins.model import ModelServer

TOOLS = [
    ToolSpec(name, f"The {name} tool.", {"type": "object", "properties": {field: {"type": "string"}}})
    for name, field in (("note_add", "text"), ("chat_search", "query"), ("finalize", "capsule_text"))
]
OPENING = [Message("system", "Be brief."), Message("user", "Check the deploy.")]


class Talk(Conversation):
    """A conversation that is its own listener."""

    def __init__(self, model, endpoint, messages, tools, sampling):
        self.model, self.endpoint = model, endpoint
        self.texts, self.written, self.attempts, self.notices, self.learned = [], [], [], [], {}
        super().__init__(endpoint, messages, tools, sampling, self)

    def on_text(self, text):
        self.texts.append(text)

    def on_call(self, name, arguments):
        self.written.append((name, arguments))

    def on_attempt(self, attempt):
        self.attempts.append(attempt)

    def on_notice(self, kind, **data):
        self.notices.append((kind, data))

    def on_learned(self, endpoint, learned):
        self.learned = learned

    def noticed(self, kind):
        return [data for each, data in self.notices if each == kind]

    async def round(self, result="ok"):
        message = (await self.ask()).message
        for call in message.calls:
            self.append(Message("tool", result, call_id=call.id))
        return message

    async def fault(self):
        with pytest.raises(Fault) as raised:
            await self.ask()
        return raised.value

    async def until(self, condition):
        for _ in range(2000):
            if condition():
                return
            await asyncio.sleep(0.005)
        pytest.fail("The condition never held.")

    async def echo(self):
        """The assistant message that the next request sends back."""
        await self.round()
        return [each for each in self.model.requests[-1].messages if each["role"] == "assistant"][-1]


@pytest.fixture(scope="module")
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def endpoint_of():
    def make(model, /, **settings):
        usual = {"key": uuid.uuid4().hex, "name": "Main", "base_url": model.base_url, "trusted": True}
        return Endpoint(**usual | {"model": model.name} | settings)

    return make


@pytest.fixture
async def talk(server, endpoint_of, monkeypatch):
    monkeypatch.setattr(conversation, "BACKOFF_SECONDS", 0.0002)
    monkeypatch.setattr(demo, "PAUSE_SECONDS", 0)

    def start(*steps, then=None, messages=OPENING, tools=TOOLS, sampling=None, **settings):
        model = server.model(*steps, then=then)
        return Talk(model, endpoint_of(model, **settings), messages, tools, sampling or {})

    yield start
    await clients.close_clients()
