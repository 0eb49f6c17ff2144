import threading
from datetime import timedelta

from django.utils import timezone

from loops.models import Task
from loops.scheduling.tasks import edit_task
from loops.scheduling.watching import check_forgotten
from tests.live import until
from tests.scheduling.tasks import records
from tests.stand_ins.model import finalizes


def test_a_page_that_changes_twice_in_100_fires_costs_three_runs(api, web):
    page, chat = web.page("<p>Version 1</p>"), api.chat(then=finalizes())
    task = chat.loop(f"1h --watch {page.url} report")
    api.turn(task)
    for fire in range(2, 101):
        page.body = f"<p>Version {1 + fire // 40}</p><script>clock = {fire}</script>"
        api.fire(task)
    assert (len(page.requests), len(chat.model.requests)) == (100, 3)
    assert (api.task(task)["checks"], api.task(task)["turns_used"], Task.objects.get().quiet_checks) == (100, 3, 97)
    assert "- Version 2\n+ Version 3" in chat.model.requests[2].text


def test_a_url_under_a_service_gets_its_key_and_a_lookalike_does_not(api, web):
    inside, lookalike = web.page("Key: open-sesame", name="ci"), web.page("Hello", name="ci-other")
    api.post("/http-services", name="ci", url=inside.url, headers={"X-Key": "open-sesame"})
    chat = api.chat(then=finalizes())
    for url in (f"{inside.url}/builds", lookalike.url):
        api.turn(chat.loop(f"1h --watch {url} report"))
    assert [page.requests[0].headers["X-Key"] for page in (inside, lookalike)] == ["open-sesame", None]
    assert "Key: [secret]" in chat.model.requests[0].text


def test_a_fault_is_told_once_costs_nothing_and_its_end_is_told_too(api, web):
    page, inbox, chat = web.page("Sign in", 403), web.page(), api.chat()
    api.post("/notifiers", name="ops", url=inbox.url.replace("http", "json"))
    task = chat.loop(f"1h --watch {page.url} --notify ops report")
    assert "403" in until(lambda: api.task(task)["message"])
    assert (api.fire(task), chat.model.requests) == (None, [])
    assert api.fire(task, force=True) and not api.fire(task)  # neither is a new fault
    page.status = 200
    assert api.fire(task)["status"] == "completed"
    until(lambda: len(inbox.requests) > 1)
    fault, mended = (request.body["message"] for request in inbox.requests)
    assert ("cannot watch" in fault, "again" in mended) == (True, True)


def test_a_check_that_its_process_never_finished_is_made_again(api, server, web):
    page = web.page("Version 1")
    task = api.chat(then=finalizes()).loop(f"1h --watch {page.url} report")
    api.turn(task)
    page.body = "Version 2"
    Task.objects.update(checking_since=timezone.now() - timedelta(minutes=1))
    server.run(check_forgotten())
    assert api.turn(task, 2)["status"] == "completed"
    assert Task.objects.get().checking_since is None


def test_a_check_that_breaks_is_a_fault_and_no_silence(api, web, monkeypatch):
    monkeypatch.setattr("loops.outbound.markup.parse", lambda _source: 1 / 0)
    task = api.chat().loop(f"1h --watch {web.page('<p>Up</p>').url} report")
    assert "ZeroDivisionError" in until(lambda: api.task(task)["watch_fault"])


def test_a_watch_of_an_unlisted_private_address_is_refused_with_the_cure(api, web, monkeypatch):
    chat, page = api.chat(), web.page("Staff only")
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", "")
    answer = api.request("POST", f"{chat.path}/messages", json={"text": f"/loop 1h --watch {page.url} report"})
    assert (answer.status_code, api.items("/tasks"), page.requests) == (422, [], [])
    assert "QLOOP_ALLOW_PRIVATE" in answer.json()["error"]["message"]


def test_a_site_that_goes_down_has_not_mended_a_fault(api, web):
    page = web.page("Sign in", 403)
    task = api.chat(then=finalizes()).loop(f"1h --watch {page.url} report")
    until(lambda: api.task(task)["message"])
    for page.status in (503, 403):
        api.fire(task)
    assert (len(records(task, "watch_fault")), records(task, "mended")) == (1, [])


def test_a_watch_that_is_edited_during_its_run_starts_afresh(api, web):
    slow, old, new = threading.Event(), web.page("Old page"), web.page("New page")
    chat = api.chat(finalizes().after(slow), finalizes())
    task = chat.loop(f"1h --watch {old.url} report")
    until(lambda: chat.model.requests)
    edit_task(api.actor, Task.objects.get(), f"/loop 1h --watch {new.url} report")
    slow.set()
    api.turn(task)
    api.fire(task)
    assert "New page" in chat.model.requests[1].text and "Old page" not in chat.model.requests[1].text
