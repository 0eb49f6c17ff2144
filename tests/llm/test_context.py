import pytest

from loops.llm.types import Message
from tests.stand_ins.model import calls, fails

LOOK = calls("chat_search", query="a")
RESULT = "word" * 1000  # a thousand tokens


async def test_the_oldest_results_are_shortened_before_the_window_overflows(talk):
    chat = talk(then=LOOK, context_window=8000)
    for _ in range(9):
        await chat.round(RESULT)
    *_, shortened, last = chat.model.requests
    assert all(len(request.raw) / 4 < 8000 for request in chat.model.requests)
    assert "Shortened" in shortened.results[0] and shortened.results[-1] == RESULT
    assert last.raw.startswith(shortened.raw[:-2])
    (notice,) = chat.noticed("context_shortened")
    assert notice["results"] == sum(each != RESULT for each in last.results)


async def test_the_providers_own_count_corrects_the_estimate(talk):
    chat = talk(then=lambda request: LOOK.costing(len(request.raw) // 2, 10), context_window=8000)
    for _ in range(8):
        await chat.round(RESULT)
    assert max(attempt.usage.input_tokens for attempt in chat.attempts) < 8000


async def test_a_listed_model_needs_no_window_set(talk):
    chat = talk(LOOK, model="gpt-4o")
    await chat.round(RESULT * 200)
    await chat.round()
    assert 50_000 < len(chat.model.requests[1].raw) / 4 < 128_000


@pytest.mark.parametrize(
    ("words", "code", "window"),
    [
        ("Too long.", "context_length_exceeded", None),
        ("This model's maximum context length is 4096 tokens. You asked for 5000 with max_tokens.", None, 4096),
        ("prompt is too long: 210000 tokens > 200000 maximum", None, 200_000),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", None, 8192),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", None, 8192),
        ("Please reduce the length of the messages.", None, None),
        ("Range of input length should be [1, 30720]", None, 30_720),
    ],
)
async def test_an_overflow_is_recovered_from_and_its_window_learned(talk, words, code, window):
    chat = talk(LOOK, LOOK, fails(400, words, code), sampling={"max_tokens": 100})
    for _ in range(3):
        await chat.round(RESULT)
    *_, refused, accepted = chat.model.requests
    assert len(accepted.results[0]) < len(refused.results[0])
    assert chat.learned.get("context_window") == window


async def test_a_learned_window_is_kept_to(talk):
    chat = talk(LOOK, learned={"context_window": 2048})
    await chat.round(RESULT * 3)
    await chat.round()
    assert len(chat.model.requests[1].raw) / 4 < 2048


@pytest.mark.parametrize(("result", "requests"), [(RESULT, 3), ("short", 2)], ids=["shortened once", "nothing to cut"])
async def test_an_overflow_that_shortening_does_not_mend_is_a_fault(talk, result, requests):
    chat = talk(LOOK, then=fails(400, code="context_length_exceeded"))
    await chat.round(result)
    assert (await chat.fault()).name == "context_overflow"
    assert len(chat.model.requests) == requests


@pytest.mark.parametrize(("window", "warnings"), [(4096, ["prompt_cut"]), (64_000, [])])
async def test_a_server_that_silently_cuts_the_prompt_is_warned_of_once(talk, window, warnings):
    chat = talk(
        then=lambda request: LOOK.costing(min(window, len(request.raw) // 5), 10),
        messages=[Message("user", RESULT * 3)],
    )
    for _ in range(6):
        await chat.round(RESULT)
    assert [notice["code"] for notice in chat.noticed("llm_warning")] == warnings
