import pytest

from loops.llm.types import Message, ToolSpec

LABEL = "scripted demo model"


def demo(talk, request, names):
    tools = [ToolSpec(name, "", {}) for name in names]
    return talk(wire="demo", base_url="", messages=[Message("user", request)], tools=tools)


@pytest.mark.parametrize(
    ("request_text", "offered", "used"),
    [
        ("Read https://status.example/now.", "chat_search search_visit note_add", "search_visit note_add"),
        ("Check the deploy", "chat_search search_visit schedule_wakeup", "chat_search schedule_wakeup"),
        ("Read https://status.example/now", "", ""),
        ("Make it cheaper", "profile_set note_add", "profile_set"),
    ],
)
async def test_the_demo_acts_with_the_tools_offered_and_says_what_it_is(talk, request_text, offered, used):
    chat = demo(talk, request_text, [*offered.split(), "finalize"])
    messages = [await chat.round("All green.") for _ in range(len(used.split()) + 1)]
    assert [message.calls[0].name for message in messages] == [*used.split(), "finalize"]
    capsule = messages[-1].calls[0].arguments["capsule_text"]
    assert all(LABEL in text for text in [capsule, *(message.text for message in messages)])
    assert ("All green." in capsule) == bool(used)
    assert {attempt.price_source for attempt in chat.attempts} == {"demo"}
    assert 0 < sum(attempt.microcredits for attempt in chat.attempts) < 1_000_000


async def test_the_demo_visits_the_address_without_the_punctuation_around_it(talk):
    message = await demo(talk, "Look (https://status.example/now).", ["search_visit"]).round()
    assert message.calls[0].arguments == {"url": "https://status.example/now"}


async def test_with_no_tools_the_demo_streams_a_plain_reply(talk):
    chat = demo(talk, "Hello", [])
    message = await chat.round()
    assert LABEL in message.text and not message.calls
    assert len(chat.texts) > 2 and chat.texts[-1] == message.text
