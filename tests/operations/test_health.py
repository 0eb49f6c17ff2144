from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models.signals import pre_save
from django.utils import timezone
from django_q.models import Schedule
from prometheus_client.parser import text_string_to_metric_families

from loops.models import Chat, Task
from tests.live import until
from tests.stand_ins.model import fails, finalizes

LONG_AGO = timedelta(minutes=1)


def test_all_parts_are_well_under_any_host_name(server):
    answer = server.http.get("/healthz", headers={"Host": "10.0.0.7:8000"})
    assert (answer.status_code, answer.json()) == (
        200,
        dict.fromkeys(["database", "scheduler", "engine", "layer"], "ok"),
    )


@pytest.mark.parametrize("sign", ["a late fire", "a late chore", "no chores"])
def test_a_dead_or_absent_scheduler_fails_the_check_until_one_runs(api, server, sign):
    api.turn(api.chat().loop("1h check"))
    server.stop_engine()
    if sign == "a late fire":
        Task.objects.update(next_fire_at=timezone.now() - LONG_AGO, schedule_id=None)
    elif sign == "a late chore":
        Schedule.objects.filter(schedule_type=Schedule.MINUTES).update(next_run=timezone.now() - LONG_AGO)
    else:
        Schedule.objects.filter(schedule_type=Schedule.MINUTES).delete()
    answer = server.http.get("/healthz")
    assert answer.status_code == 503
    assert ("no worker" if sign == "no chores" else "overdue") in answer.json()["scheduler"]
    server.start_engine()
    until(lambda: server.http.get("/healthz").status_code == 200)


def test_a_write_that_the_database_refuses_is_a_503_that_says_so(api, pages):
    def refuse(**_):
        raise OperationalError("database or disk is full")

    pre_save.connect(refuse, Chat)
    try:
        answer, page = api.request("POST", "/chats", json={}), pages(api).post("/chats/new")
    finally:
        pre_save.disconnect(refuse, Chat)
    assert (answer.status_code, answer.json()["error"]["code"]) == (503, "unavailable")
    assert page.status_code == 503 and "disk space" in page.text


def test_metrics_are_off_without_a_token_and_closed_to_any_other(api, server, settings):
    assert server.http.get("/metrics", headers={"Authorization": "Bearer"}).status_code == 404
    settings.METRICS_TOKEN = "scraper"
    assert server.http.get("/metrics", headers={"Authorization": f"Bearer {api.token}"}).status_code == 401


def test_metrics_show_lateness_queue_outcomes_and_credits_whichever_process_did_the_work(api, server, settings):
    settings.METRICS_TOKEN = "scraper"
    chat = api.chat(finalizes().costing(1000, 0), fails(401), connection={"input_price": 10, "output_price": 10})
    task = chat.loop("1h check")
    api.turn(task)
    Task.objects.update(next_fire_at=timezone.now() - LONG_AGO, schedule_id=None)
    failed = api.turn(task, 2)
    server.stop_engine()
    chat.send("Queued.")

    text = server.http.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    read = {(each.name.removeprefix("qloop_"), *each.labels.values()): each.value for each in samples}
    assert read["credits_total", api.actor.team.name] == 1
    assert read["recent_runs", "", "completed"] == read["recent_runs", failed["reason"], "failed"] == 1
    assert (read["runs", "queued"], read["runs", "running"]) == (1, 0)
    assert read["queue_wait_seconds",] > 0
    assert read["recent_start_lateness_seconds", "1"] >= LONG_AGO.total_seconds()
