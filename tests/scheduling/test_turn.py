import threading

import pytest

from loops.models import Delivery, Task
from tests.live import until
from tests.scheduling.tasks import IDLE, PRICED, becomes, costing, delay_after, moment, notifier, records, wakes
from tests.stand_ins.model import calls, fails, finalizes

OVERLOADED = fails(503, "Overloaded.", headers={"Retry-After": "3000"})


def test_a_self_paced_loop_sleeps_as_asked_within_bounds_and_ends_when_it_asks_for_nothing(api):
    chat = api.chat(wakes(5, "CI is still red"), wakes(99_999), finalizes("Green."))
    task = chat.loop("watch CI")
    assert (delay_after(api, task, api.turn(task)), api.task(task)["message"]) == (60, "CI is still red")
    assert delay_after(api, task, api.fire(task)) == 3600
    api.fire(task)
    assert (api.task(task)["stop_reason"], api.task(task)["next_fire_at"]) == ("no_wakeup", None)
    assert "no next wake-up" in chat.texts()[-1]


def test_a_self_paced_run_that_decided_nothing_is_tried_again_after_a_delay_that_doubles(api):
    task = api.chat(fails(400), then=calls("note_add", text="more"), max_rounds=1).loop("watch CI")
    delays = [delay_after(api, task, api.turn(task))] + [delay_after(api, task, api.fire(task)) for _ in range(2)]
    assert delays == [60, 120, 240]


def test_a_run_is_given_its_prompt_once_and_after_an_edit_never_the_old_one(api):
    chat = api.chat()
    task = chat.loop(f"{IDLE} watch staging")
    api.fire(task)
    Task.objects.update(prompt="watch production")
    api.fire(task)
    assert [request.text.count("watch staging") for request in chat.model.requests] == [1, 0]


def test_an_answer_that_reports_both_success_and_failure_is_a_failure(api):
    chat = api.chat(finalizes("All is well.") + finalizes("I could not connect.", failed=True))
    run = api.turn(chat.loop("1d watch CI"))
    assert (run["status"], run["reason"]) == ("failed", "agent")


def test_the_agent_can_end_a_task_on_the_clock(api):
    task = api.chat(calls("loop_stop", reason="It is green.") + finalizes()).loop("1d watch CI")
    api.turn(task)
    assert (api.task(task)["stop_reason"], api.task(task)["message"][-12:]) == ("agent", "It is green.")


def test_slots_during_a_run_are_skipped_and_recorded(api, clock):
    clock.begin("2031-05-05T12:00:05+00:00")
    gate = threading.Event()
    chat = api.chat(finalizes().after(gate))
    task = chat.loop("1m look")
    until(lambda: chat.model.requests)
    clock.to("2031-05-05T12:01+00:00")
    clock.to("2031-05-05T12:02+00:00")
    gate.set()
    api.turn(task)
    assert (len(api.runs(task)), [each.times for each in records(task, "skipped")]) == (1, [2])
    assert moment(api.task(task)["next_fire_at"]) == moment("2031-05-05T12:03+00:00")


def test_an_interrupted_run_is_one_turn_charged_for_its_finished_rounds_and_not_repeated(api, server):
    steps = costing(1.5, calls("note_add", text="x")), finalizes().after(threading.Event())
    chat = api.chat(*steps, connection=PRICED)
    task = chat.loop("1d look")
    until(lambda: len(chat.model.requests) == 2)
    server.stop_engine()
    server.start_engine()
    assert [(run["status"], run["reason"]) for run in api.runs(task)] == [("failed", "interrupted")]
    task = api.task(task)
    assert (task["status"], task["turns_used"], task["credits_used"]) == ("active", 1, api.runs(task)[0]["credits"])
    assert task["credits_used"] >= 1.5


def test_a_provider_that_is_down_is_tried_less_often_up_to_a_quarter_hour_and_recovers(api, clock, web):
    clock.begin("2031-05-05T12:00:05+00:00")
    notifier(api, web)
    task = api.chat(*[OVERLOADED] * 7).loop("1m --notify ops look")
    minutes = []
    for number in range(1, 9):
        minutes.append(round(delay_after(api, task, api.turn(task, number)) / 60))
        if number < 8:
            clock.to(api.task(task)["next_fire_at"])
    assert minutes == [1, 2, 4, 8, 15, 15, 15, 1]
    told = [each.text for each in Delivery.objects.order_by("id")]
    assert len(told) == 2 and "did not complete" in told[0] and "working again" in told[1]


@pytest.mark.parametrize(
    ("step", "runs"),
    [(fails(401, "Bad key."), 1), (fails(400), 5), (calls("note_add", text="more"), 5)],
    ids=["a bad key", "a lasting fault", "no budget"],
)
def test_a_task_that_waiting_will_not_mend_pauses_and_says_why_everywhere(api, web, step, runs):
    notifier(api, web)
    chat = api.chat(then=step, max_rounds=1)
    task = chat.loop(f"{IDLE} --notify ops look")
    for _ in range(runs):
        api.fire(task)
    paused = api.task(task)
    assert (paused["status"], paused["next_fire_at"]) == ("paused", None)
    assert paused["message"] == chat.texts()[-1] == Delivery.objects.latest("id").text
    assert api.patch(f"/tasks/{task['id']}", paused=False)["next_fire_at"]


def test_failures_that_the_agent_reports_never_pause_a_task(api):
    task = api.chat(then=finalizes("The site is down.", failed=True)).loop(f"{IDLE} look")
    assert {api.fire(task)["reason"] for _ in range(6)} == {"agent"}
    assert api.task(task)["status"] == "active"


def test_a_one_off_that_fails_pauses_and_runs_again_when_resumed(api, clock):
    task = api.chat(OVERLOADED).loop("--at 09:00 remind me")
    clock.to(task["next_fire_at"])
    becomes(api, task, "paused")
    api.patch(f"/tasks/{task['id']}", paused=False)
    assert becomes(api, task, "stopped")["stop_reason"] == "done"


@pytest.mark.parametrize(("line", "reason"), [("--at 09:00 remind me", "done"), ("follow it", "no_wakeup")])
def test_a_task_that_was_paused_during_its_last_run_is_over(api, clock, line, reason):
    gate = threading.Event()
    chat = api.chat(finalizes().after(gate))
    task = chat.loop(line)
    if task["next_fire_at"]:
        clock.to(task["next_fire_at"])
    until(lambda: chat.model.requests)
    api.patch(f"/tasks/{task['id']}", paused=True)
    gate.set()
    assert (api.turn(task)["status"], api.task(task)["stop_reason"]) == ("completed", reason)


def test_deleting_a_task_cancels_its_run(api):
    chat = api.chat(finalizes().after(threading.Event()))
    task = chat.loop("1d look")
    until(lambda: chat.model.requests)
    api.ok("DELETE", f"/tasks/{task['id']}")
    assert (api.turn(task)["status"], api.task(task)["stop_reason"]) == ("cancelled", "deleted")


def test_a_broken_row_is_set_aside_and_the_others_fire(api, clock, pages):
    clock.begin("2031-05-05T12:00:05+00:00")
    chat = api.chat()
    first, broken, last = (chat.loop('--cron "5 * * * *" look') for _ in range(3))
    Task.objects.filter(pk=broken["id"]).update(cron="nonsense")
    clock.to("2031-05-05T12:05+00:00")
    assert [api.turn(task)["status"] for task in (first, last)] == ["completed", "completed"]
    assert "could not be read" in becomes(api, broken, "paused")["message"]
    assert api.request("PATCH", f"/tasks/{broken['id']}", json={"paused": False}).status_code == 409
    assert "Unreadable schedule" in pages(api).get("/crontab").text
