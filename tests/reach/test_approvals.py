import threading
import time
from datetime import timedelta

from loops.models import Approval, Run, TaskRecord
from tests.live import until
from tests.stand_ins.model import calls, finalizes

ORDER = calls("shop_write", method="POST", path="/orders", body={"item": "tea"})
WRITING = {"shop": {"write": True}}


def asked(api):
    return until(lambda: api.items("/approvals"))[0]


def test_a_change_waits_off_both_clocks_and_is_made_once_approved(api, shop):
    api.chat(finalizes()).ask()  # a process's first request loads the provider's client, on the clock
    chat = api.chat(ORDER, finalizes(), tools=WRITING, wall_clock_budget_ms=1500, tool_timeout_ms=1000)
    run = chat.send("Order tea.")["run"]
    approval = asked(api)
    time.sleep(1.6)
    assert (approval["tool"], approval["arguments"]["body"], shop.requests) == ("shop_write", {"item": "tea"}, [])
    api.post(f"/approvals/{approval['id']}/approve")
    assert api.wait(run)["status"] == "completed"
    assert len(shop.requests) == 1
    assert api.request("POST", f"/approvals/{approval['id']}/deny").status_code == 409
    _, decided = api.events(run, "approval_requested", "approval_decided")
    assert (decided["status"], decided["by"]) == ("approved", api.actor.user.username)


def test_a_tasks_request_is_told_and_only_an_editor_can_answer_it(api, web, depot):
    inbox = web.page()
    api.post("/notifiers", name="ops", url=inbox.url.replace("http", "json"))
    chat = api.chat(calls("depot_order", item="tea"), finalizes(), tools={"depot": {"order": True}})
    task = chat.loop("1h restock --notify ops")
    approval = asked(api)
    assert f"qloop approve {approval['id']}" in until(lambda: inbox.requests)[0].body["message"]
    assert TaskRecord.objects.get(kind="approval").in_inbox
    path = f"/approvals/{approval['id']}"
    assert api.colleague("viewer").request("POST", f"{path}/approve").status_code == 403
    assert api.stranger().request("POST", f"{path}/approve").status_code == 404
    api.colleague("editor").post(f"{path}/deny")
    assert api.events(api.turn(task)["id"], "tool_error")[0]["code"] == "APPROVAL_DENIED"
    assert depot.calls == []


def test_the_chat_goes_on_during_the_wait_and_its_runs_still_go_one_at_a_time(api, shop):
    slow = threading.Event()
    chat = api.chat(ORDER, finalizes("Meanwhile.").after(slow), finalizes("Ordered."), tools=WRITING)
    first = chat.send("Order tea.")["run"]
    approval = asked(api)
    chat.send("Anything else?")
    until(lambda: len(chat.model.requests) == 2)
    api.post(f"/approvals/{approval['id']}/approve")
    until(lambda: api.events(first, "approval_decided"))
    time.sleep(0.2)
    assert not shop.requests
    slow.set()
    api.wait(first)
    assert (chat.texts("assistant"), len(shop.requests)) == (["Meanwhile.", "Ordered."], 1)


def test_an_answer_is_found_even_if_its_news_is_lost(api, shop):
    run = api.chat(ORDER, finalizes(), tools=WRITING).send("Order tea.")["run"]
    until(lambda: api.events(run, "approval_requested"))
    Approval.objects.update(status="approved")
    assert (api.wait(run)["status"], len(shop.requests)) == ("completed", 1)


def test_no_answer_in_time_is_a_denial(api, shop, monkeypatch):
    monkeypatch.setattr(Approval, "PATIENCE", timedelta(seconds=0.2))
    run = api.chat(ORDER, finalizes(), tools=WRITING).ask()
    assert api.events(run["id"], "tool_error")[0]["code"] == "APPROVAL_DENIED"
    assert (len(api.items("/approvals", status="expired")), shop.requests) == (1, [])


def test_neither_a_stop_nor_a_restart_leaves_a_request_pending(api, server, shop):
    chat = api.chat(ORDER, ORDER, tools=WRITING)
    for end in (lambda run: api.post(f"/runs/{run}/cancel"), lambda run: server.stop_engine()):
        run = chat.send("Order tea.")["run"]
        approval = asked(api)
        end(run)
        api.wait(run)
        assert api.items("/approvals") == []
        assert api.request("POST", f"/approvals/{approval['id']}/approve").status_code == 409
    assert not shop.requests
    assert not Run.objects.filter(waiting=True).exists()


def test_a_method_taken_away_during_the_wait_is_not_sent(api, shop):
    run = api.chat(ORDER, finalizes(), tools=WRITING).send("Order tea.")["run"]
    approval = asked(api)
    api.patch(shop.path, methods=["GET"])
    api.post(f"/approvals/{approval['id']}/approve")
    api.wait(run)
    assert (api.events(run, "tool_error")[0]["code"], shop.requests) == ("METHOD_NOT_ALLOWED", [])
