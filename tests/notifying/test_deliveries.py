from datetime import timedelta

import pytest
from django.utils import timezone

from loops.models import Delivery, Notifier
from loops.notifying import deliveries
from tests.live import until
from tests.scheduling.tasks import IDLE, notifier, records
from tests.stand_ins.model import calls, finalizes


@pytest.fixture
def inbox(api, web):
    """The receiver of the notifier `ops`."""
    page = web.page()
    made = api.post("/notifiers", name="ops", url=page.url.replace("http://", "json://bot:open-sesame@"))
    page.path = f"/notifiers/{made['id']}"
    page.log = lambda: api.items(f"{page.path}/deliveries")
    page.messages = lambda: [request.body["message"] for request in page.requests]
    return page


def notify(api, *texts):
    step = sum((calls("notify", text=text) for text in texts[1:]), calls("notify", text=texts[0]))
    task = api.chat(step, finalizes()).loop("1h check --notify ops")
    api.turn(task)
    return task


def test_a_notifier_that_is_down_across_a_restart_gets_its_message_when_it_is_back(api, server, inbox, monkeypatch):
    monkeypatch.setattr(deliveries, "FIRST_RETRY_SECONDS", 0.5)
    inbox.status = 503
    notify(api, "The disk is full.")
    assert "503" in until(lambda: inbox.log()[0]["error"])
    server.stop_engine()
    inbox.status, inbox.requests = 200, []
    assert inbox.log()[0]["status"] == "pending"
    server.start_engine()
    until(lambda: inbox.log()[0]["status"] == "sent")
    assert inbox.messages() == ["The disk is full."]


def test_messages_arrive_in_order_and_without_secrets(api, inbox):
    notify(api, "One", "Two", "One", "The password is open-sesame")
    until(lambda: len(inbox.requests) == 3)
    assert inbox.messages() == ["One", "Two", "The password is [secret]"]
    assert "sesame" not in str([inbox.log(), api.items("/notifiers"), list(Notifier.objects.values())])


def test_a_forgotten_message_is_sent_with_its_age_and_fails_for_good_after_a_day(api, server, inbox):
    inbox.status = 500
    written = timezone.now() - timedelta(hours=25)
    task = api.chat().loop(f"{IDLE} look")
    about = {"team": api.actor.team, "notifier": Notifier.objects.get(), "task_id": task["id"]}
    Delivery.objects.create(text="Old", created_at=written, **about)
    server.run(deliveries.send_forgotten())
    until(lambda: inbox.log()[0]["status"] == "failed")
    assert f"{written:%H:%M} UTC" in inbox.messages()[0]
    assert inbox.log()[0]["next_attempt_at"] is None
    assert [(each.in_inbox, "given up" in each.text) for each in records(task, "undelivered")] == [(True, True)]


def test_an_unreadable_url_is_shown_and_entering_it_again_sends_what_waited(api, inbox):
    Notifier.objects.update(sealed_url="sealed under another key")
    notify(api, "Hello")
    assert "Enter it again" in until(lambda: inbox.log()[0]["error"])
    api.patch(inbox.path, url=inbox.url.replace("http", "json"))
    assert until(inbox.messages) == ["Hello"]


def test_a_test_says_whether_it_arrived_and_is_not_retried(api, inbox):
    assert api.post(f"{inbox.path}/test")["status"] == "sent"
    inbox.status = 404
    failed = api.post(f"{inbox.path}/test")
    assert (failed["status"], failed["next_attempt_at"], len(inbox.log())) == ("failed", None, 2)


def test_the_default_notifier_hears_of_any_tasks_stop(api, inbox):
    assert api.patch(inbox.path, default=True)["default"]
    api.chat(finalizes()).loop("1h check --max-turns 1")
    assert "1 of 1 turns" in until(inbox.messages)[0]


def test_notifiers_are_the_owners_and_obey_the_address_rule(api, inbox, monkeypatch):
    def status(member=api, **fields):
        body = {"name": "new", "url": inbox.url.replace("http", "json")} | fields
        return member.request("POST", "/notifiers", json=body).status_code

    assert [status(name="OPS"), status(name="two words"), status(url="syslog://")] == [422] * 3
    assert status(api.colleague("editor")) == 403
    task = notify(api, "Hello")
    assert task["id"] in api.request("DELETE", inbox.path).json()["error"]["message"]
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", "")
    assert status() == 422


def test_the_log_keeps_the_words_of_a_chat_that_is_private_again_to_its_author(api, web):
    (notifier_id, _), chat = notifier(api, web), api.chat()
    api.turn(chat.loop("1h --max-turns 1 --notify ops look"))
    api.patch(chat.path, shared=False)
    assert [len(each.items(f"/notifiers/{notifier_id}/deliveries")) for each in (api, api.colleague())] == [1, 0]
