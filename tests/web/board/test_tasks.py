import re
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from loops.models import Chat, Task
from loops.scheduling.blanks import blanks_of
from loops.scheduling.tasks import edit_task
from tests.scheduling.tasks import IDLE, PRICED, costing, records
from tests.stand_ins.model import fails, finalizes

FORM = {"prompt": "look", "mode": "fixed", "interval": "1d", "lifetime": "chat", "time_zone": "UTC"}


def listed(client, **query):
    return re.findall(r'<tr id="task-(\w+)"', client.get("/crontab", params=query).text)


def landed_on(api, answer):
    assert answer.status_code == 302, answer.text
    return api.get(answer.headers["Location"])


def test_the_board_filters_by_owner_status_and_text_and_keeps_stopped_tasks_apart(api, pages):
    chat, client = api.chat(), pages(api)
    deploy, paused, gone = (chat.loop(f"{IDLE} {prompt}")["id"] for prompt in ("the Deploy", "<b>logs</b>", "old"))
    theirs = api.colleague().post(f"{chat.path}/messages", text=f"/loop {IDLE} 部署")["task"]["id"]
    client.post(f"/tasks/{paused}/pause")
    client.post(f"/tasks/{gone}/delete")
    assert listed(client) == [theirs, paused, deploy]
    assert listed(client, mine=1) == [paused, deploy]
    assert [listed(client, status=status) for status in ("paused", "stopped")] == [[paused], [gone]]
    assert [listed(client, q=text) for text in ("deploy", "部署", paused, "%")] == [[deploy], [theirs], [paused], []]
    assert "<b>logs" not in client.get("/crontab").text
    assert listed(pages(api.stranger())) == []


def test_a_viewer_sees_usage_and_reasons_but_no_controls(api, pages):
    task = api.chat(costing(12.5), fails(401, "Bad key."), connection=PRICED).loop(
        f"{IDLE} --max-turns 10 --max-credits 50 x"
    )
    for _ in range(2):
        api.fire(task)
    viewer = pages(api.colleague("viewer"))
    for path, usage in (("/crontab", "2/10 turns · 12.5/50 credits"), (f"/tasks/{task['id']}", "of a cap of 50")):
        shown = viewer.get(path).text
        assert usage in shown and "Bad key." in shown and "hx-post" not in shown
    assert viewer.post(f"/tasks/{task['id']}/resume").status_code == 403


def test_banners_tell_of_the_daily_limit_and_of_a_dead_scheduler(api, pages, server):
    api.chat().loop(f"{IDLE} look")
    client, banners = pages(api), ("daily limit of 0 credits", "scheduler is not running")
    assert not any(banner in client.get("/crontab").text for banner in banners)
    server.stop_engine()
    api.patch("/team", daily_credit_limit=0)
    Task.objects.update(next_fire_at=timezone.now() - timedelta(minutes=1))
    assert all(banner in client.get("/crontab").text for banner in banners)


def test_run_now_passes_the_watch_gate_and_the_board_shows_what_the_gate_saved(api, pages, web):
    task = api.chat(then=costing(2), connection=PRICED).loop(f"{IDLE} --watch {web.page('calm').url} look")
    assert api.fire(task) and not api.fire(task)
    assert "2 checks, about 2 credits saved" in pages(api).get("/crontab").text
    pages(api).post(f"/tasks/{task['id']}/run")
    assert api.turn(task, 2)["status"] == "completed"


def test_a_cap_is_set_refused_with_its_reason_and_cleared(api, pages):
    task, client = api.chat().loop(f"{IDLE} look"), pages(api)
    path = f"/tasks/{task['id']}/credit-cap"
    client.post(path, data={"cap": "２.５"})
    refused = client.post(path, data={"cap": "0"})
    assert (refused.status_code, "is not a credit cap" in refused.text) == (422, True)
    assert api.task(task)["max_credits"] == 2.5
    client.post(path, data={"cap": " "})
    assert api.task(task)["max_credits"] is None
    history = client.get(f"/tasks/{task['id']}").text
    assert "Set the credit cap to 2.5." in history and f"{api.actor.user.username} ·" in history


def test_starting_again_makes_the_same_task_from_zero_and_a_one_off_asks_for_a_time(api, pages):
    chat, client = api.chat(), pages(api)
    old = chat.loop('2d --durable 30d --tz Asia/Tokyo --max-turns 1 say "--max-credits 3"')
    api.turn(old)
    new = landed_on(api, client.post(f"/tasks/{old['id']}/again"))
    same = ("chat", "prompt", "schedule", "max_turns", "max_credits", "durable")
    assert new["id"] != old["id"] and [new[name] for name in same] == [old[name] for name in same]
    assert api.turn(new)["status"] == "completed"
    once = chat.loop("--at 09:00 remind me")
    client.post(f"/tasks/{once['id']}/delete")
    assert "remind me</textarea>" in client.post(f"/tasks/{once['id']}/again", follow_redirects=True).text


def test_the_form_makes_a_task_in_a_new_shared_chat_and_reads_no_flag_in_its_prompt(api, pages):
    profile, prompt = api.chat().profile, "5m is the limit\nrun it with --max-turns 1"
    typed = FORM | {"prompt": prompt, "profile": profile, "interval": "7 minutes", "cron": "unused", "max_turns": "4"}
    assert "rounded to 6m" in pages(api).post("/tasks/new/preview", data=typed).text
    task = landed_on(api, pages(api).post("/tasks/new", data=typed))
    assert (task["prompt"], task["schedule"], task["max_turns"]) == (prompt, "Every 6 minutes", 4)
    assert Chat.objects.filter(pk=task["chat"], shared=True, profile=profile).exists()


def test_a_refused_form_keeps_what_was_typed_and_leaves_no_chat(api, pages):
    client = pages(api)
    for wrong in ({"interval": "soon"}, {"interval": ""}, {"max_turns": "2.5"}, {"prompt": ""}, {"time_zone": "Mars"}):
        answer = client.post("/tasks/new", data=FORM | {"max_credits": "41"} | wrong)
        assert (answer.status_code, 'value="41"' in answer.text) == (422, True)
        assert re.search(rf'name="{next(iter(wrong))}"[^>]*aria-invalid', answer.text), wrong
    assert not Chat.objects.exists()


def test_editing_keeps_the_counts_and_the_expiry(api, pages):
    task = api.chat().loop("1d look")
    api.turn(task)
    typed = FORM | {"prompt": "look again", "mode": "cron", "cron": "0 9 * * *", "lifetime": "keep"}
    edited = landed_on(api, pages(api).post(f"/tasks/{task['id']}/edit", data=typed))
    assert (edited["prompt"], edited["turns_used"], edited["expires_at"]) == ("look again", 1, task["expires_at"])
    assert "T09:00:00" in edited["next_fire_at"]
    history = [each.text for each in records(task, "changed")]
    assert history == ["Changed the prompt to: look again", "Set the schedule to 0 9 * * *."]


def test_the_inbox_is_unread_for_each_member_until_they_open_it(api, pages):
    task = api.chat(finalizes("All replicas answer."), fails(400, "No such model.")).loop(f"{IDLE} look")
    for _ in range(2):
        api.fire(task)
    mine, theirs = pages(api), pages(api.colleague("viewer"))

    def unread(client):
        return re.search(r'id="unread-badge"[^>]*>(\d+)', client.get("/usage").text)[1]

    trouble = mine.get("/inbox?attention=1").text
    assert "No such model." in trouble and "All replicas answer." not in trouble and unread(mine) == "2"
    assert [mine.get("/inbox").text.count('class="unread"') for _ in range(2)] == [2, 0]
    assert (unread(mine), unread(theirs)) == ("0", "2")


def test_an_edit_does_not_undo_a_cap_that_was_set_meanwhile(api, pages):
    task, client = api.chat().loop(f"{IDLE} look"), pages(api)
    path, typed = f"/tasks/{task['id']}/edit", FORM | {"prompt": "look again"}
    seen = re.compile(r'name="seen" value="(\w+)"')
    opened = seen.search(client.get(path).text)[1]
    api.patch(f"/tasks/{task['id']}", max_credits=5)
    refused = client.post(path, data=typed | {"seen": opened})
    assert ("Someone changed this" in refused.text, api.task(task)["max_credits"]) == (True, 5)
    assert landed_on(api, client.post(path, data=typed | {"seen": seen.search(refused.text)[1]}))["max_credits"] is None


def test_an_edited_task_starts_again_with_the_lifetime_that_was_chosen(api):
    api.chat().loop('--cron "0 9 * * *" --durable 30d look')
    back = {name: F(name) - timedelta(days=25) for name in ("created_at", "lifetime_from", "expires_at")}
    for line, keeps in (('--cron "0 9 * * *" --durable 30d', False), ('--cron "0 8 * * *"', True)):
        Task.objects.update(**back)
        edit_task(api.actor, Task.objects.get(), f"/loop {line} look", keep_lifetime=keeps)
        assert blanks_of(Task.objects.get())["durable"] == "30d"
