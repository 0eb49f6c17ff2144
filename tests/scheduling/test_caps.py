import threading

import pytest

from tests.live import until
from tests.scheduling.tasks import IDLE, PRICED, becomes, costing, notifier, wakes
from tests.stand_ins.model import calls, fails, finalizes


def test_a_turn_cap_gives_exactly_that_many_runs_and_counts_a_failed_one(api):
    chat = api.chat(fails(400))
    task = chat.loop(f"{IDLE} --max-turns 2 look")
    assert [api.fire(task)["status"] for _ in range(2)] == ["failed", "completed"]
    assert (api.task(task)["stop_reason"], api.items("/tasks")) == ("max_turns", [])
    assert api.request("POST", f"/tasks/{task['id']}/run").status_code == 409
    said = f"Scheduled task {task['id']} stopped: it used 2 of 2 turns."
    assert chat.texts()[-1] == said
    chat.ask()
    assert said in chat.model.requests[-1].text


def test_a_credit_cap_lets_the_last_run_finish_and_overshoot(api):
    chat = api.chat(costing(1.6), costing(1.5, calls("note_add", text="x")), costing(0.1), connection=PRICED)
    task = chat.loop(f"{IDLE} --max-credits 3 look")
    assert [api.fire(task)["status"] for _ in range(2)] == ["completed", "completed"]
    assert "Credits left: 1.4." in chat.model.requests[1].text
    assert chat.texts()[-1].endswith("stopped: it used 3.2 of 3 credits.")


def test_tenths_of_a_credit_add_up_exactly_and_turns_are_named_when_both_caps_are_reached(api):
    chat = api.chat(then=costing(0.1), connection=PRICED)
    by_credits, by_both = (chat.loop(f"{IDLE} --max-credits 0.3 {more} look") for more in ("", "--max-turns 3"))
    for task in (by_credits, by_both) * 3:
        api.fire(task)
    ended = [(each["stop_reason"], each["credits_used"]) for each in map(api.task, (by_credits, by_both))]
    assert ended == [("max_credits", 0.3), ("max_turns", 0.3)]


def test_lowering_a_cap_stops_the_task_but_never_cuts_a_run_short(api):
    gate = threading.Event()
    chat = api.chat(finalizes(), finalizes().after(gate))
    idle, busy = chat.loop(f"{IDLE} look"), chat.loop(f"{IDLE} look")
    api.fire(idle)
    assert api.patch(f"/tasks/{idle['id']}", max_turns=1)["stop_reason"] == "max_turns"
    api.post(f"/tasks/{busy['id']}/run")
    until(lambda: len(chat.model.requests) == 2)
    assert api.patch(f"/tasks/{busy['id']}", max_turns=1)["status"] == "active"
    gate.set()
    assert (api.turn(busy)["status"], api.task(busy)["stop_reason"]) == ("completed", "max_turns")


def test_a_cap_holds_across_the_wake_ups_of_a_self_paced_loop(api, clock):
    task = api.chat(then=wakes(60)).loop("--max-turns 2 follow it")
    api.turn(task)
    clock.to(api.task(task)["next_fire_at"])
    stopped = becomes(api, task, "stopped")
    assert (stopped["turns_used"], stopped["next_fire_at"]) == (2, None)


@pytest.mark.parametrize(
    ("name", "prices", "reported", "credits"),
    [
        ("gpt-4o", PRICED, {"cost": 0.5}, 10),
        ("gpt-4o", {}, {"cost": 0.5}, 50),
        ("gpt-4o", {}, {}, 2.5),
        ("made-at-home", {}, {}, 1),
    ],
    ids=["the connection", "the provider", "the catalogue", "the estimate"],
)
def test_a_task_is_charged_the_first_price_that_is_known(api, models, name, prices, reported, credits):
    model = models.model(finalizes().costing(10_000, 0, **reported), name=name)
    connection = api.post("/connections", name="main", base_url=model.base_url, model=name, **prices)
    api.patch("/team", default_connection=connection["id"])
    task = api.post(f"/chats/{api.post('/chats')['id']}/messages", text="/loop 1d look")["task"]
    api.turn(task)
    assert api.task(task)["credits_used"] == credits


def test_a_credit_cap_on_a_free_model_gets_a_notice(api):
    chat = api.chat(connection={"input_price": 0, "output_price": 0})
    assert "never be reached" in chat.send(f"/loop {IDLE} --max-credits 5 look")["notices"][0]


def test_the_live_task_limit_counts_paused_tasks_and_not_stopped_ones(api, settings):
    settings.MAX_LIVE_TASKS = 2
    chat = api.chat()
    first, _second = chat.loop(f"{IDLE} one"), chat.loop(f"{IDLE} two")
    api.patch(f"/tasks/{first['id']}", paused=True)
    refused = api.request("POST", f"{chat.path}/messages", json={"text": f"/loop {IDLE} three"})
    assert (refused.status_code, refused.json()["error"]["code"]) == (422, "too_many_tasks")
    api.ok("DELETE", f"/tasks/{first['id']}")
    assert chat.loop(f"{IDLE} three")["status"] == "active"


def test_the_thousandth_turn_sends_about_as_much_as_the_fiftieth(api):
    def report(request):
        number = len(chat.model.requests)
        return calls("note_add", text=f"Check {number} was fine.") + finalizes(f"Check {number}: all replicas answer.")

    chat = api.chat(then=report)
    task = chat.loop(f"{IDLE} --max-turns 1000 check the replicas")
    for _ in range(1000):
        api.fire(task)
    assert (len(chat.model.requests), api.task(task)["stop_reason"]) == (1000, "max_turns")
    assert len(chat.model.requests[-1].raw) <= 1.2 * len(chat.model.requests[49].raw)


def test_a_failure_on_the_last_turn_is_told_before_the_stop(api, web):
    _, inbox = notifier(api, web)
    api.chat(fails(401, "Bad key.")).loop("1h --max-turns 1 --notify ops look")
    until(lambda: inbox.requests[1:])
    failure, stop = (request.body["message"] for request in inbox.requests)
    assert ("Bad key." in failure, stop.endswith("it used 1 of 1 turns.")) == (True, True)


def test_a_task_that_could_not_do_what_it_is_asked_gets_a_notice(api):
    without_model = api.post("/chats")["id"]
    notices = api.post(f"/chats/{without_model}/messages", text=f"/loop {IDLE} notify me if it is down")["notices"]
    assert ("no notifier" in notices[0], "No model is connected" in notices[1]) == (True, True)
