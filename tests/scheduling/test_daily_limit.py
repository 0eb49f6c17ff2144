import threading

import pytest

from loops.models import Delivery
from loops.scheduling.daily_limit import release_all
from loops.scheduling.firing import tell_of_daily_limits
from tests.live import until
from tests.scheduling.tasks import IDLE, PRICED, becomes, costing, moment, notifier, records, wakes


@pytest.fixture
def chat(api, clock):
    """At 15:00 in Tokyo, in a team whose limit the first run uses up."""
    clock.begin("2031-05-05T15:00:05+09:00")
    api.patch("/team", daily_credit_limit=2, time_zone="Asia/Tokyo")
    return api.chat(connection=PRICED)


def use_it_up(chat):
    chat.model.add(costing(2))
    chat.ask()


def test_past_the_limit_slots_are_skipped_people_still_chat_and_notifiers_hear_once(api, chat, clock, web):
    notifier_id, inbox = notifier(api, web)
    api.patch("/team", default_notifier=notifier_id)
    use_it_up(chat)
    task = chat.loop("1h look")
    clock.to("2031-05-05T16:00+09:00")
    tell_of_daily_limits()
    assert api.request("POST", f"/tasks/{task['id']}/run").json()["error"]["code"] == "daily_limit"
    assert (api.runs(task), [each.times for each in records(task, "skipped")]) == ([], [2])
    assert "daily limit of 2 credits" in api.task(task)["message"]
    assert chat.ask()["status"] == "completed"
    assert "daily limit" in until(lambda: inbox.requests)[0].body["message"]
    assert Delivery.objects.count() == 1
    clock.to("2031-05-06T00:00+09:00")
    assert (api.turn(task)["status"], api.task(task)["message"]) == ("completed", None)


def test_a_run_that_was_queued_under_the_limit_does_not_start_over_it(api, chat):
    gate = threading.Event()
    chat.model.add(costing(2).after(gate))
    chat.send("Something dear.")
    task = chat.loop(f"{IDLE} look")
    api.post(f"/tasks/{task['id']}/run")
    gate.set()
    assert (api.turn(task)["reason"], len(chat.model.requests)) == ("daily_limit", 1)
    assert (api.task(task)["status"], api.task(task)["turns_used"]) == ("active", 0)


@pytest.mark.parametrize("way", ["the next day", "a higher limit"])
def test_one_off_and_self_paced_tasks_outlast_the_limit_and_then_run_once(api, chat, clock, way):
    use_it_up(chat)
    tasks = [chat.loop("follow it"), chat.loop("--at 15:30 remind me")]
    later = chat.loop("--at 2031-05-07T09:00 not yet")
    clock.to("2031-05-05T15:30+09:00")
    assert {moment(api.task(task)["next_fire_at"]) for task in tasks} == {moment("2031-05-06T00:00+09:00")}
    if way == "the next day":
        clock.to("2031-05-06T00:00+09:00")
    else:
        api.patch("/team", daily_credit_limit=50)
        release_all()
    ended = [becomes(api, task, "stopped") for task in tasks]
    assert [(each["stop_reason"], each["turns_used"]) for each in ended] == [("no_wakeup", 1), ("done", 1)]
    assert api.runs(later) == []


def test_a_limit_that_is_raised_too_little_releases_nothing(api, chat):
    chat.model.add(costing(5, wakes(60)))
    chat.ask()
    task = chat.loop("follow it")
    api.patch("/team", daily_credit_limit=3)
    release_all()
    assert moment(api.task(task)["next_fire_at"]) == moment("2031-05-06T00:00+09:00")
