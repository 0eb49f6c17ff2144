import asyncio
import random
import socket
import threading
import time
from email.utils import formatdate

import pytest

from loops.llm import conversation, exchange, faults, transport
from tests.stand_ins.model import (
    DONE,
    call_piece,
    calls,
    delta,
    fails,
    finalizes,
    finish,
    frames,
    hangs_up,
    page,
    says,
    sse,
)

HALF = call_piece("finalize", '{"capsule_text": "hal', id="a")
UPSTREAM = {"error": {"code": 502, "message": "Upstream failed."}}

PASSING = [
    ("rate_limited", fails(429, code="rate_limit_exceeded")),
    ("rate_limited", fails(402, headers={"Retry-After": "0"})),
    ("rate_limited", page([{"error": {"code": 429, "message": "You exceeded your current quota."}}], 429)),
    ("overloaded", fails(529)),
    ("server_error", fails(500)),
    ("server_error", page("<html><title>Bad gateway</title></html>", 502)),
    ("server_error", page(UPSTREAM)),
    ("server_error", frames(delta(content="Well"), UPSTREAM, DONE)),
    ("server_error", frames(delta(content="Well"), finish("error"), DONE)),
    ("malformed_call", fails(400, code="tool_use_failed", failed_generation="<function")),
    ("broken_stream", hangs_up()),
    ("broken_stream", frames()),
    ("broken_stream", frames(HALF, drop=True)),
    ("broken_stream", frames(HALF, DONE)),
    ("broken_stream", frames(call_piece("finalize", "{}", id="a"))),
    ("broken_stream", frames(delta(content="All is we"), DONE)),
    ("broken_stream", frames(delta(content="Hi"), b'data: {"choices": [{"finish_reason": "st')),
]
FINAL = [
    ("bad_key", "account", fails(401)),
    ("bad_key", "account", page([{"error": {"code": 400, "message": "API key not valid."}}], 400)),
    ("access_denied", "account", fails(403)),
    ("no_quota", "account", fails(402)),
    ("no_quota", "account", fails(429, code="insufficient_quota")),
    ("no_quota", "account", fails(429, code="credit_balance_exhausted")),
    ("no_quota", "account", fails(429, code="project_spend_limit_exceeded")),
    ("unknown_model", "lasting", fails(404, code="model_not_found")),
    ("unknown_model", "lasting", page({"error": "model 'qwen9' not found"}, 404)),
    ("wrong_address", "lasting", page({"detail": "Not Found"}, 404)),
    ("not_an_api", "lasting", page("<!doctype html>\n<title>Welcome</title>")),
    ("not_an_api", "lasting", page("<html>Not found</html>", 404)),
    ("not_an_api", "lasting", page({"status": "ok"})),
    ("not_streamed", "lasting", page({"choices": [{"message": {"content": "Hi"}}]})),
    ("tools_unsupported", "lasting", fails(400, '"auto" tool choice requires --enable-auto-tool-choice')),
    ("content_filter", "lasting", frames(HALF, finish("content_filter"), DONE)),
    ("bad_answer", "lasting", frames({"choices": ["what"]})),
    ("bad_request", "lasting", fails(400)),
    ("rate_limited", "passing", fails(429, headers={"Retry-After": "3600"})),
]


@pytest.mark.parametrize(("name", "step"), PASSING)
async def test_a_passing_fault_is_retried_with_the_same_request(talk, name, step):
    chat = talk(step, says("Back."))
    assert (await chat.round()).text == "Back."
    assert [(notice["attempt"], notice["fault"]) for notice in chat.noticed("llm_retry")] == [(1, name)]
    assert chat.model.requests[0].raw == chat.model.requests[1].raw
    assert (chat.pending_fault, len(chat)) == (None, 3)


@pytest.mark.parametrize(("name", "outlook", "step"), FINAL)
async def test_a_fault_that_a_retry_cannot_mend_is_named_at_once(talk, name, outlook, step):
    chat = talk(step)
    fault = await chat.fault()
    assert (fault.name, fault.outlook, len(chat.model.requests), len(chat)) == (name, outlook, 1, 2)
    assert faults.advice(name) != faults.advice("unheard_of")
    assert fault.words in faults.describe(name, fault.words)


async def test_a_round_has_six_attempts_with_growing_waits(talk, monkeypatch):
    monkeypatch.setattr(conversation, "BACKOFF_SECONDS", 0.005)
    chat = talk(then=fails(500, "Out of memory."))
    fault = await chat.fault()
    assert (fault.words, fault.outlook, len(chat.model.requests)) == ("Out of memory.", "passing", 6)
    waits = [notice["wait_ms"] for notice in chat.noticed("llm_retry")]
    assert waits == sorted(set(waits)) and len(waits) == 5


@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"Retry-After": "90"},
        lambda: {"retry-after-ms": "90000"},
        lambda: {"Retry-After": formatdate(time.time() + 90, usegmt=True)},
    ],
)
async def test_retry_after_sets_the_wait_and_the_fault_stays_pending(talk, headers):
    chat = talk(lambda request: fails(429, headers=headers()))
    asking = asyncio.create_task(chat.ask())
    await chat.until(lambda: chat.notices)
    asking.cancel()
    await asyncio.wait([asking])
    assert chat.noticed("llm_retry")[0]["wait_ms"] == pytest.approx(90_000, abs=10_000)
    assert (chat.pending_fault.name, chat.attempts, len(chat.model.requests)) == ("rate_limited", [], 1)


@pytest.mark.parametrize(
    ("limit", "step"),
    [
        ("FIRST_OUTPUT_SECONDS", says("Late.").after(60)),
        ("SILENCE_SECONDS", frames(HALF, *[b": alive\n\n", 0.02] * 3000)),
    ],
)
async def test_a_stalled_stream_is_dropped_and_retried(talk, monkeypatch, limit, step):
    monkeypatch.setattr(exchange, limit, 0.2)
    chat = talk(step, says("Back."))
    assert (await chat.round()).text == "Back."
    assert chat.noticed("llm_retry")[0]["fault"] == "stalled"


@pytest.mark.parametrize("hang_ups", [1, 3])
async def test_a_kept_connection_that_the_server_closed_is_replaced_once_without_a_retry(talk, hang_ups):
    chat = talk(says("One."), *[hangs_up()] * hang_ups, says("Two."))
    assert [(await chat.round()).text for _ in range(2)] == ["One.", "Two."]
    assert len(chat.noticed("llm_retry")) == hang_ups - 1


async def test_a_slow_start_is_not_a_stall(talk, monkeypatch):
    monkeypatch.setattr(exchange, "SILENCE_SECONDS", 0.05)
    chat = talk(frames(delta(role="assistant"), 0.2, sse(delta(content="Slow.")) + sse(finish())))
    assert (await chat.round()).text == "Slow."


@pytest.mark.parametrize(
    "step", [frames(delta(content="Hi"), finish(), drop=True), frames(delta(content="Hi"), finish(), DONE, 60)]
)
async def test_a_finished_answer_stands_whatever_becomes_of_its_connection(talk, step):
    assert (await talk(step).round()).text == "Hi"


async def test_an_endless_answer_is_refused(talk, monkeypatch):
    monkeypatch.setattr(transport, "MAX_ANSWER_BYTES", 1000)
    assert (await talk(says("word " * 1000)).fault()).name == "bad_answer"


async def test_a_dead_endpoint_is_named_and_costs_nothing(talk):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        chat = talk(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
        fault = await chat.fault()
    assert (fault.name, fault.outlook, chat.attempts) == ("unreachable", "passing", [])
    assert "connection refused" in fault.words


@pytest.mark.parametrize("base_url", ["", "{address}/v1", "ftp://{address}", "http://[", "http://me:secret@{address}"])
async def test_a_base_url_that_is_no_web_address_is_named(talk, server, base_url):
    fault = await talk(base_url=base_url.format(address=server.address)).fault()
    assert fault.name == "wrong_address"
    assert "secret" not in fault.words


async def test_a_private_address_is_refused_unless_it_is_listed(talk, server, monkeypatch):
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", "")
    chat = talk(trusted=False)
    assert (await chat.fault()).name == "private_address"
    assert not chat.model.requests
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", server.address)
    assert (await chat.round()).calls


async def test_a_redirect_is_not_followed(talk, server):
    elsewhere = server.model()
    chat = talk(page("", 307, {"Location": f"{elsewhere.base_url}/chat/completions"}), api_key="sk-very-secret")
    assert (await chat.fault()).name == "redirected"
    assert not elsewhere.requests


async def test_the_key_appears_in_no_fault_or_notice(talk):
    key = "sk-very-secret"
    chat = talk(fails(500, "x" * 590 + key), fails(401, f"Wrong key: {key}\x00"), api_key=key)
    fault = await chat.fault()
    assert fault.words == "Wrong key: [key]\ufffd"
    assert "sk-very" not in f"{fault} {fault!r} {chat.notices}"


async def test_stopping_hangs_up_and_charges_what_was_used(talk):
    chat = talk(frames(delta(content="Some words so far"), threading.Event()))
    asking = asyncio.create_task(chat.ask())
    await chat.until(lambda: chat.texts)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    (attempt,) = chat.attempts
    assert attempt.usage.estimated and attempt.usage.output_tokens == 5 and attempt.microcredits > 0
    await chat.until(chat.model.requests[0].hung_up.is_set)


async def test_requests_wait_for_a_place_and_waiting_costs_nothing(talk, server):
    gate = threading.Event()
    model = server.model(then=finalizes().after(gate))
    chats = [talk(key="shared", base_url=model.base_url, concurrency=2) for _ in range(5)]
    asking = [asyncio.create_task(chat.ask()) for chat in chats]
    await chats[0].until(lambda: len(model.requests) >= 2)
    await asyncio.sleep(0.05)
    assert len(model.requests) == 2
    asking[4].cancel()
    gate.set()
    await asyncio.wait(asking)
    assert sorted(len(chat.attempts) for chat in chats) == [0, 1, 1, 1, 1]


async def test_an_edited_connection_uses_its_new_key(talk, server):
    model = server.model()
    for api_key in ("old", "new"):
        await talk(key="edited", base_url=model.base_url, api_key=api_key).ask()
    assert model.requests[1].headers["authorization"] == "Bearer new"


@pytest.mark.parametrize(("step", "tries"), [(fails(503), 3), (fails(401), 1)])
async def test_a_named_fallback_takes_over_for_the_rest_of_the_run(talk, server, endpoint_of, step, tries):
    spare = server.model(name="spare-model")
    chat = talk(calls("note_add", text="a"), then=step, fallback=endpoint_of(spare, name="Spare", api_key="its-own"))
    for _ in range(3):
        await chat.round()
    assert (len(chat.model.requests), len(spare.requests)) == (1 + tries, 2)
    assert [notice["connection"] for notice in chat.noticed("llm_fallback")] == ["Spare"]
    assert (spare.requests[0].headers["authorization"], spare.requests[0].results) == ("Bearer its-own", ["ok"])
    assert chat.attempts[-1].model == "spare-model"


async def test_the_six_attempts_include_the_fallbacks(talk, server, endpoint_of):
    spare = server.model(then=fails(500))
    chat = talk(then=fails(503), fallback=endpoint_of(spare))
    assert (await chat.fault()).name == "server_error"
    assert len(chat.model.requests) + len(spare.requests) == 6


async def test_runs_complete_when_three_requests_in_ten_fail(talk, server):
    troubles = [fails(429), fails(500), hangs_up(), frames(HALF, drop=True), frames(HALF)]

    async def run(seed):
        dice = random.Random(seed)

        def step(request):
            return dice.choice(troubles) if dice.random() < 0.3 else calls("note_add", text=str(len(request.results)))

        chat = talk(then=step)
        return [(await chat.round()).calls[0].arguments for _ in range(10)], len(chat.noticed("llm_retry"))

    outcomes = await asyncio.gather(*map(run, range(100)), return_exceptions=True)
    completed = [each for each in outcomes if isinstance(each, tuple)]
    assert len(completed) >= 99
    assert all(rounds == [{"text": str(number)} for number in range(10)] for rounds, _ in completed)
    assert sum(retries for _, retries in completed) > 300
