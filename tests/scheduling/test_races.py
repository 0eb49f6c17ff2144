from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from loops.scheduling import webhook
from tests.live import until
from tests.scheduling.tasks import IDLE, PRICED, costing, records


def test_caps_are_exact_while_webhooks_people_and_checks_fire_a_task_at_once(api, web, monkeypatch):
    monkeypatch.setattr(webhook, "BURST", timedelta())
    page, chat = web.page("0"), api.chat(then=costing(1), connection=PRICED)
    task = chat.loop(f"{IDLE} --watch {page.url} --max-turns 5 --max-credits 9 look")
    path = f"/tasks/{task['id']}"
    hook = api.post(f"{path}/webhook")["url"]

    def change_and_check():
        page.body += "."
        return api.request("POST", f"{path}/run")

    def press(act):
        def is_over():
            answer = act()
            assert answer.status_code in (200, 202, 409), answer.text
            return answer.status_code == 409 and answer.json()["error"]["code"] == "task_stopped"

        until(is_over, 30)

    acts = [
        change_and_check,
        lambda: api.server.http.post(hook),
        lambda: api.request("PATCH", path, json={"max_credits": 9}),
    ]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(press, acts * 2))
    ended = api.task(task)
    assert (ended["turns_used"], ended["credits_used"], len(chat.model.requests)) == (5, 5, 5)
    assert (ended["stop_reason"], len(records(task, "stopped"))) == ("max_turns", 1)
