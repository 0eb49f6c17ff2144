import re
import threading
from datetime import timedelta

import pytest

from loops.models import Task
from loops.scheduling import webhook
from tests.live import until
from tests.scheduling.tasks import notifier, records
from tests.stand_ins.model import calls, fails, finalizes

YEARLY = '--cron "0 0 1 1 *" --durable report'


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(webhook, "BURST", timedelta())


def hook_of(api, task):
    url = api.post(f"/tasks/{task['id']}/webhook")["url"]
    return lambda body="", method="POST": api.server.http.request(method, url, content=body)


def test_a_burst_is_one_run_that_reads_the_newest_bodies_as_data(api, monkeypatch):
    monkeypatch.setattr(webhook, "BURST", timedelta(seconds=1.5))
    chat = api.chat(finalizes())
    call = hook_of(api, task := chat.loop(YEARLY))
    bodies = ["old" * 300_000, "middle" * 5000, b"\xff\x00</data> newest"]
    assert len({call(body).json()["run"] for body in bodies}) == 1
    api.turn(task)
    seen = chat.model.requests[0].text
    assert "1 earlier calls are not shown" in seen
    assert "18000 more characters not shown" in seen
    assert "< /data> newest\n</data>" in seen
    assert (api.task(task)["turns_used"], "oldold" in seen) == (1, False)


def test_a_call_during_a_run_gets_the_next_one_under_the_same_caps(api):
    slow = threading.Event()
    chat = api.chat(finalizes().after(slow), finalizes())
    call = hook_of(api, task := chat.loop(f"{YEARLY} --max-turns 2"))
    call("first build")
    until(lambda: chat.model.requests)
    assert call("payload=second+build").status_code == 202
    slow.set()
    assert api.turn(task, 2)["status"] == "completed"
    assert "second build" in chat.model.requests[1].text
    assert call().json()["error"]["code"] == "task_stopped"


def test_only_a_post_to_the_present_url_of_an_active_task_fires_it(api):
    task = api.chat().loop(YEARLY)
    path = f"/tasks/{task['id']}"
    old, new = hook_of(api, task), hook_of(api, task)
    assert (old().status_code, (look := new(method="GET")).status_code) == (404, 405)
    assert look.url.path.split("/")[-1] not in str(Task.objects.values().get())
    assert api.colleague("viewer").request("POST", f"{path}/webhook").status_code == 403
    api.patch("/team", daily_credit_limit=0)
    assert new().json()["error"]["code"] == "daily_limit"
    api.patch(path, paused=True)
    assert new().json()["error"]["code"] == "task_paused"
    assert ["turned away" in each.text for each in records(task, "skipped")] == [True, True]
    api.ok("DELETE", f"{path}/webhook")
    assert (new().status_code, api.runs(task)) == (404, [])


def test_a_body_that_met_a_provider_outage_reaches_the_next_run(api, pages):
    chat = api.chat(fails(503, "Overloaded.", headers={"Retry-After": "3000"}), finalizes())
    call = hook_of(api, task := chat.loop(YEARLY))
    call("first build")
    assert api.turn(task)["status"] == "failed"
    call("second build")
    assert "provider is down" in api.task(task)["message"]
    assert "Waiting to start" not in pages(api).get(chat.path).text
    assert api.fire(task)["status"] == "completed"
    assert re.findall(r"(\w+) build", chat.model.requests[-1].text) == ["first", "second"]


def test_a_body_is_not_run_again_once_the_agent_has_acted_on_it(api, web):
    notifier(api, web)
    chat = api.chat(calls("notify", text="Red."), fails(503, "Overloaded.", headers={"Retry-After": "3000"}))
    hook_of(api, task := chat.loop(f"{YEARLY} --notify ops"))("a build")
    assert (api.turn(task)["status"], len(api.runs(task))) == ("failed", 1)


def test_a_body_that_keeps_failing_is_given_up_in_the_open(api):
    task = api.chat(then=fails(503, "Overloaded.", headers={"Retry-After": "3000"})).loop(YEARLY)
    hook_of(api, task)("a build")
    api.turn(task)
    for _ in range(webhook.MAX_RETRIES):
        api.fire(task)
    assert [run["status"] for run in api.runs(task)] == ["failed"] * 7
    assert "given up after 7" in records(task, "undelivered")[0].text
