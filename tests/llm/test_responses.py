import json

import pytest

from loops.llm.types import Usage
from tests.stand_ins.model import calls, fails, frames

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
SAID = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "note_add", "arguments": '{"text":"a"}'}
USAGE = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 64}, "output_tokens": 30, "total_tokens": 130}


def event(kind, **fields):
    return f"event: response.{kind}\ndata: {json.dumps({'type': f'response.{kind}', **fields})}\n\n".encode()


OUTPUT = [
    event("created", response={"error": None}),
    event("reasoning_summary_text.delta", delta="Hm."),
    event("output_item.done", output_index=0, item=THOUGHT),
    event("output_text.delta", delta="Hi."),
    event("output_item.done", output_index=1, item=SAID),
    event("output_item.added", output_index=2, item=CALL | {"arguments": ""}),
    event("function_call_arguments.delta", output_index=2, delta=CALL["arguments"]),
    event("output_item.done", output_index=2, item=CALL),
]
ANSWER = frames(*OUTPUT, event("completed", response={"usage": USAGE}))


async def test_a_round_is_read_and_goes_back_with_its_reasoning(talk):
    chat = talk(then=ANSWER, wire="responses", sampling={"max_tokens": 99, "reasoning_effort": "low", "seed": 1})
    message = await chat.round("saved")
    await chat.round()
    first, second = chat.model.requests

    assert (message.text, message.reasoning, message.calls[0].arguments) == ("Hi.", "Hm.", {"text": "a"})
    assert chat.attempts[0].usage == Usage(100, 64, 30)
    assert first.path.endswith("/v1/responses") and "seed" not in first.body
    assert (first.body["store"], first.body["max_output_tokens"], first.body["reasoning"]) == (
        False,
        99,
        {"effort": "low"},
    )
    result = {"type": "function_call_output", "call_id": "call_1", "output": "saved"}
    assert second.messages[2:] == [THOUGHT, SAID, CALL, result]
    assert second.raw.startswith(first.raw[:-2])


async def test_an_answer_that_comes_only_in_the_last_event_is_read(talk):
    message = await talk(frames(event("completed", response={"output": [SAID, CALL]})), wire="responses").round()
    assert (message.text, message.calls[0].name) == ("Hi.", "note_add")


async def test_an_incomplete_response_runs_no_cut_call(talk):
    ending = event("incomplete", response={"incomplete_details": {"reason": "max_output_tokens"}})
    answer = await talk(frames(*OUTPUT, ending), wire="responses").ask()
    assert answer.finish_reason == "length" and answer.message.calls[0].problem


@pytest.mark.parametrize(
    ("ending", "name"),
    [
        (b"", "broken_stream"),
        (event("failed", response={"error": {"code": "server_error", "message": "Oops."}}), "server_error"),
        ({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down."}, "rate_limited"),
        ({"type": "error", "error": {"code": "insufficient_quota", "message": "Pay."}}, "no_quota"),
        (event("incomplete", response={"incomplete_details": {"reason": "content_filter"}}), "content_filter"),
    ],
    ids=range(5),
)
async def test_a_response_that_does_not_complete_is_a_fault(talk, ending, name):
    assert (await talk(then=frames(*OUTPUT, ending), wire="responses").fault()).name == name


async def test_a_fallback_may_speak_the_other_format(talk, server, endpoint_of):
    spare = server.model(ANSWER)
    chat = talk(calls("note_add", text="a"), fails(401), fallback=endpoint_of(spare, wire="responses"))
    await chat.round()
    await chat.round()
    assert [item["type"] for item in spare.requests[0].messages[2:]] == ["function_call", "function_call_output"]


NO_TOOLS_ON_CHAT = [
    fails(400, "Function tools with reasoning_effort are not supported for this model."),
    fails(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model."),
]


async def test_a_model_that_calls_tools_only_there_is_moved_to_responses(talk):
    chat = talk(*NO_TOOLS_ON_CHAT, ANSWER)
    assert (await chat.round()).calls
    assert [notice["change"] for notice in chat.noticed("llm_adapted")] == ["reasoning_off", "responses"]
    assert chat.model.requests[2].path.endswith("/responses") and "reasoning" not in chat.model.requests[2].body


async def test_a_gateway_without_responses_says_so(talk):
    assert (await talk(*NO_TOOLS_ON_CHAT, fails(404)).fault()).name == "needs_responses"
