import json
import re
import subprocess
import sys

import pytest

from loops.llm.types import Message
from tests.stand_ins.model import DONE, call_piece, calls, delta, fails, finalizes, finish, frames, says

NOTE = calls("note_add", text="a")
SIGNATURE = {"google": {"thought_signature": "abc"}}


def refusing(field, refusal):
    return lambda request: refusal if field in request.body else finalizes()


async def test_a_request_streams_asks_for_usage_and_holds_nothing_that_was_not_set(talk):
    chat = talk(api_key=" sk-team\n")
    await chat.ask()
    (request,) = chat.model.requests
    assert request.headers["authorization"] == "Bearer sk-team"
    assert request.body.keys() == {"model", "stream", "stream_options", "tools", "messages"}
    assert (request.body["stream"], request.body["stream_options"]) == (True, {"include_usage": True})
    assert len(chat) == 3


async def test_a_plain_reply_offers_no_tools_and_sends_its_sampling(talk):
    chat = talk(tools=[], sampling={"max_tokens": 50, "temperature": 0.5})
    assert (await chat.ask()).message.text == "A plain reply."
    body = chat.model.plain_requests[0].body
    assert (body["max_tokens"], body["temperature"], "tools" in body) == (50, 0.5, False)


async def test_each_request_repeats_the_one_before_on_the_same_connection(talk):
    chat = talk(NOTE, says("Hm. ") + NOTE)
    for _ in range(3):
        await chat.round("é\ud800")
    first, second, third = chat.model.requests
    assert second.raw.startswith(first.raw[:-2]) and third.raw.startswith(second.raw[:-2])
    assert first.client_port == third.client_port


async def test_the_operators_environment_never_reaches_a_teams_endpoint(talk, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"):
        monkeypatch.setenv(f"OPENAI_{name}", "operators")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: operators\nAuthorization: Bearer operators")
    chat = talk()
    await chat.ask()
    assert "operators" not in str(chat.model.requests[0].headers)


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "?api-version=1"])
async def test_a_base_url_works_as_people_paste_it(talk, server, ending):
    model = server.model()
    await talk(base_url=f" {model.base_url}{ending} ").ask()
    assert re.fullmatch(r"/\w+/v1/chat/completions(\?api-version=1)?", model.requests[0].path)


def test_importing_the_conversation_loads_neither_the_sdk_nor_the_price_table():
    code = "import sys, loops.llm.probe; print({'openai', 'genai_prices', 'django'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("temperature", fails(400, "Unsupported value: 'temperature' does not support 0.5 with this model.")),
        ("top_p", fails(400, "Not supported.", "unsupported_parameter", param="top_p")),
        ("reasoning_effort", fails(400, "Unrecognized request argument supplied: reasoning_effort")),
        ("stream_options", fails(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]})),
    ],
)
async def test_a_parameter_refused_by_name_is_left_out_and_remembered(talk, field, refusal):
    sampling = {"temperature": 0.5, "top_p": 0.9, "reasoning_effort": "low", "seed": 1}
    chat = talk(then=refusing(field, refusal), sampling=sampling)
    await chat.ask()
    before, after = chat.model.requests
    assert before.body.keys() - after.body.keys() == {field}
    assert [notice["change"] for notice in chat.noticed("llm_adapted")] == [f"omit_{field}"]
    assert len(chat.attempts) == 1

    learned = json.loads(json.dumps(chat.learned))
    later, other = talk(sampling=sampling, learned=learned), talk(sampling=sampling, learned=learned, model="other")
    await later.ask()
    await other.ask()
    assert field not in later.model.requests[0].body
    assert field in other.model.requests[0].body


async def test_a_value_out_of_range_is_reported_and_not_dropped(talk):
    chat = talk(fails(400, "max_tokens is too large: 99999."), sampling={"max_tokens": 99999})
    assert (await chat.fault()).name == "bad_request"
    assert not chat.learned


async def test_a_refusal_that_adapting_does_not_mend_ends(talk):
    chat = talk(then=fails(400, "temperature is not supported"), sampling={"temperature": 1})
    assert (await chat.fault()).name == "bad_request"
    assert len(chat.model.requests) == 2


async def test_reasoning_models_get_max_completion_tokens(talk):
    refusal = fails(400, "Not with this model.", "unsupported_parameter", param="max_tokens")
    chat = talk(then=refusing("max_tokens", refusal), sampling={"max_tokens": 64})
    await chat.ask()
    assert chat.model.requests[1].body["max_completion_tokens"] == 64


async def test_reasoning_is_turned_off_where_it_rules_out_tools(talk):
    chat = talk(fails(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."))
    await chat.ask()
    assert chat.model.requests[1].body["reasoning_effort"] == "none"


@pytest.mark.parametrize("status", [400, 500])
async def test_a_refused_late_system_message_goes_as_user_text(talk, status):
    messages = [Message("system", "One."), Message("user", "Hi."), Message("system", "Two.")]
    chat = talk(fails(status, "System message must come first."), messages=messages)
    await chat.ask()
    assert [[each["role"] for each in request.messages] for request in chat.model.requests] == [
        ["system", "user", "system"],
        ["system", "user", "user"],
    ]


@pytest.mark.parametrize(
    "roles", ["system assistant assistant user", "system user user", "user system", "assistant user"]
)
async def test_a_template_that_demands_turns_gets_them_with_nothing_left_out(talk, roles):
    def template(request):
        spoken = [each["role"] for each in request.messages if each["role"] != "tool" and "tool_calls" not in each]
        sides = spoken[spoken[0] == "system" :]
        taking_turns = sides == (["user", "assistant"] * len(sides))[: len(sides)]
        return NOTE if taking_turns else fails(500, "Conversation roles must alternate user/assistant/user/...")

    messages = [Message(role, f"Said {number}.") for number, role in enumerate(roles.split())]
    chat = talk(then=template, messages=list(messages))
    await chat.round()
    await chat.round()
    first, second = chat.model.requests[-2:]
    assert [text for text in first.texts() if text != "…"] == [each.text for each in messages]
    assert (second.messages[:-2], chat.noticed("llm_retry")) == (first.messages, [])


async def test_reasoning_details_and_signatures_go_back_unchanged(talk):
    details = [{"type": "reasoning.text", "text": "a"}, {"type": "reasoning.encrypted", "data": "b"}]
    chat = talk(
        frames(
            delta(reasoning_content="Let me ", reasoning_details=details[:1]),
            delta(reasoning_content="see.", reasoning_details=details[1:]),
            call_piece("note_add", "{}", id="a", extra_content=SIGNATURE),
            finish(),
            DONE,
        )
    )
    assert (await chat.round()).reasoning == "Let me see."
    echo = await chat.echo()
    assert (echo["reasoning_content"], echo["reasoning_details"]) == ("Let me see.", details)
    assert echo["tool_calls"][0]["extra_content"] == SIGNATURE


@pytest.mark.parametrize("apart", [delta(extra_content=SIGNATURE), delta(tool_calls=[{"extra_content": SIGNATURE}])])
async def test_a_signature_in_a_delta_of_its_own_goes_back_on_its_call(talk, apart):
    chat = talk(frames(call_piece("note_add", "{}", id="a", index=0), apart, finish()))
    await chat.round()
    assert [call["extra_content"] for call in (await chat.echo())["tool_calls"]] == [SIGNATURE]


async def test_an_unsigned_call_gets_a_placeholder_where_a_signature_is_required(talk):
    chat = talk(NOTE, fails(400, "Function call is missing a thought_signature in functionCall parts."))
    await chat.round()
    assert (await chat.echo())["tool_calls"][0]["extra_content"]["google"]["thought_signature"]


async def test_extras_never_go_to_another_connection(talk):
    message = await talk(frames(delta(reasoning_content="Hm.", content="Hi."), finish())).round()
    other = talk(messages=[Message("user", "Hello."), message, Message("user", "More.")])
    assert await other.echo() == {"role": "assistant", "content": "Hi."}


async def test_earlier_replies_get_a_reasoning_field_where_it_is_required(talk):
    messages = [Message("user", "Hello."), Message("assistant", "Hi."), Message("user", "More.")]
    chat = talk(fails(400, "Missing `reasoning_content` field in the assistant message."), messages=messages)
    assert (await chat.echo())["reasoning_content"] == ""


async def test_a_reasoning_field_that_its_sender_refuses_is_left_out(talk):
    thinks = frames(delta(reasoning_content="Hm.", content="Hi."), finish())
    chat = talk(thinks, fails(400, "property 'reasoning_content' is unsupported"))
    await chat.round()
    assert "reasoning_content" not in await chat.echo()


async def test_long_ids_are_shortened_where_they_are_refused(talk):
    chat = talk(NOTE, fails(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."))
    await chat.round()
    assert re.fullmatch("[A-Za-z0-9]{9}", (await chat.echo())["tool_calls"][0]["id"])


async def test_an_empty_answer_does_not_go_back_empty(talk):
    chat = talk(says(""))
    assert (await chat.round()).text == ""
    assert (await chat.echo())["content"]


@pytest.mark.parametrize(("model", "marked"), [("anthropic/claude-sonnet-4.5", [0, 3]), ("deepseek-chat", [])])
async def test_claude_alone_has_its_system_and_latest_messages_marked_for_caching(talk, model, marked):
    chat = talk(NOTE, model=model)
    await chat.round()
    await chat.round()
    messages = chat.model.requests[1].messages
    assert [position for position, each in enumerate(messages) if "ephemeral" in str(each)] == marked
