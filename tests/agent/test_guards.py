import threading

from tests.live import until
from tests.stand_ins.model import calls, fails, finalizes, says

LOOK = calls("chat_search", query="anything")
NEVER = finalizes("too late").after(60)


def outcome(run):
    return run["status"], run["reason"], run["capsule"]


def test_stop_ends_a_request_and_leaves_no_reply_or_note(api):
    chat = api.chat(says("A thought.") + calls("note_add", text="unkept"), NEVER)
    run_id = chat.send("Go.")["run"]
    until(lambda: len(chat.model.requests) == 2)
    api.post(f"/runs/{run_id}/cancel")
    assert outcome(api.wait(run_id)) == ("cancelled", None, None)
    assert (chat.texts(), chat.notes()) == (["Go."], [])
    assert api.events(run_id)[-1]["type"] == "run_finished"


def test_stop_ends_a_tool(api, web):
    page = web.page("slow", delay=30)
    run_id = api.chat(calls("search_visit", url=page.url)).send("Go.")["run"]
    until(lambda: page.requests)
    api.post(f"/runs/{run_id}/cancel")
    assert api.wait(run_id)["status"] == "cancelled"


def test_a_queued_run_can_be_stopped_before_it_asks_anything(api):
    gate = threading.Event()
    chat = api.chat(finalizes("First.").after(gate))
    first, second = chat.send("One.")["run"], chat.send("Two.")["run"]
    stopped = api.post(f"/runs/{second}/cancel")
    gate.set()
    assert (stopped["status"], stopped["started_at"]) == ("cancelled", None)
    assert [event["type"] for event in api.events(second)] == ["run_started", "run_finished"]
    assert api.wait(first)["status"] == "completed"
    assert len(chat.model.requests) == 1


def test_the_wall_clock_keeps_the_last_text_as_a_fallback(api):
    chat = api.chat(says("So far.") + LOOK, NEVER, wall_clock_budget_ms=1500)
    assert outcome(chat.ask()) == ("budget_exhausted", "wall_clock", "So far.")
    assert chat.texts("assistant") == ["So far."]


def test_a_wall_clock_that_ends_during_retries_is_the_providers_failure(api):
    run = api.chat(then=fails(503, "Overloaded"), wall_clock_budget_ms=1000).ask()
    assert (run["status"], run["capsule"]) == ("failed", None)
    assert "Overloaded" in run["message"]


def test_the_round_limit_is_named_in_the_chat(api):
    chat = api.chat(then=LOOK, max_rounds=3)
    assert outcome(chat.ask()) == ("budget_exhausted", "max_rounds", None)
    assert len(chat.model.requests) == 3
    assert "round limit" in chat.texts("system")[0]


def test_three_silent_rounds_in_a_row_end_the_run(api):
    chat = api.chat(says("a"), says("b"), LOOK, says("c"), says("d"), says("e"))
    run = chat.ask()
    assert outcome(run) == ("budget_exhausted", "no_tool_call_streak", "e")
    assert [event["streak"] for event in api.events(run["id"], "agent_no_tool_call")] == [1, 2, 1, 2, 3]


def test_the_round_limit_outranks_the_silent_streak(api):
    assert api.chat(then=says("Hm."), max_rounds=3).ask()["reason"] == "max_rounds"


def test_a_slow_tool_is_an_error_for_the_agent_and_not_for_the_run(api, web):
    chat = api.chat(calls("search_visit", url=web.page("slow", delay=30).url), tool_timeout_ms=200)
    assert chat.ask()["status"] == "completed"
    assert "TOOL_TIMEOUT" in chat.model.requests[1].results[0]
