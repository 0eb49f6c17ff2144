"""How teams share an engine, and how engines share a database."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from loops.chat import floors
from loops.db import in_thread, writing
from loops.engine import claiming
from loops.models import Run, Task
from tests.live import Chat, until
from tests.stand_ins.model import finalizes


def flood(api, count):
    """That many messages, each in a chat of its own, whose runs never end."""
    first = api.chat(then=finalizes().after(threading.Event()))
    return [Chat(api, api.post("/chats", profile=first.profile)["id"]).send("Go.")["run"] for _ in range(count)]


def test_a_busy_team_leaves_a_place_for_another(api, settings):
    settings.MAX_RUNS_AT_ONCE = 4
    flood(api, 8)
    other = api.stranger()
    assert other.turn(other.chat().loop("1h check"))["status"] == "completed"
    assert [api.get("/runs", status=status)["count"] for status in ("running", "queued")] == [3, 5]


def test_a_free_place_goes_to_the_team_that_has_none_before_older_messages(api, settings):
    settings.MAX_RUNS_AT_ONCE = 4
    first_run, *_ = flood(api, 5)
    flood(api.stranger(), 5)
    until(lambda: Run.objects.filter(status="running").count() == 4)
    third = api.stranger()
    task = third.chat().loop("1h check")
    api.post(f"/runs/{first_run}/cancel")
    assert third.turn(task)["status"] == "completed"


def test_an_answer_that_arrives_after_its_run_was_given_up_still_counts_against_the_cap(api):
    late = threading.Event()
    chat = api.chat(finalizes().costing(1000, 0).after(late), connection={"input_price": 10, "output_price": 10})
    task = chat.loop("1h check --max-credits 1")
    until(lambda: chat.model.requests)
    claiming.give_up_orphans((), all_of_them=True)
    late.set()
    spent = until(lambda: api.get("/team")["credits_today"])
    (run,) = api.runs(task)
    assert (run["reason"], run["credits"], api.task(task)["credits_used"]) == ("interrupted", spent, spent)


@pytest.mark.row_locks
def test_a_held_chat_delays_only_its_own_fire(api):
    held, free = (api.chat().loop("1h check") for _ in range(2))
    assert {api.turn(task)["status"] for task in (held, free)} == {"completed"}
    with writing():
        floors.locked(held["chat"])
        due = {"next_fire_at": timezone.now() - timedelta(seconds=1), "schedule_id": None}
        api.server.run(in_thread(lambda: Task.objects.update(**due)))
        assert api.turn(free, 2)["status"] == "completed"
        assert len(api.runs(held)) == 1
    assert api.turn(held, 2)["status"] == "completed"
