import re
from pathlib import Path

import pytest

from tests.live import until
from tests.stand_ins.model import calls, finalizes

CI, PRICE = re.findall(r"^/loop (.*)", (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8"), re.MULTILINE)


@pytest.fixture
def messages(api, web):
    inbox = web.page()
    api.post("/notifiers", name="ops", url=inbox.url.replace("http", "json"))
    return lambda: [request.body["message"] for request in inbox.requests]


def test_ci_until_green(api, web, messages):
    latest = {"id": 1, "status": "in_progress", "conclusion": None, "updated_at": 1}
    runs = web.page({"workflow_runs": [latest]}, name="repos/acme/app/actions/runs")
    web.page({"jobs": [{"name": "lint", "conclusion": "failure"}]}, name="repos/acme/app/actions/runs/1/jobs")
    api.post("/http-services", name="github", preset="github", token="ghp_example", url=web.url)
    chat = api.chat(
        finalizes("Still running."),
        calls("github_read", path="/repos/acme/app/actions/runs/1/jobs"),
        calls("notify", text="lint failed") + finalizes(),
        calls("loop_stop", reason="It is green.") + finalizes(),
        tools={"github": {"read": True}},
    )
    task = chat.loop(CI.replace("https://api.github.com", web.url))
    api.turn(task)
    for change in ({"updated_at": 2}, {"status": "completed", "conclusion": "failure"}, {"conclusion": "success"}):
        latest.update(change)
        api.fire(task)
    assert (api.task(task)["turns_used"], api.task(task)["stop_reason"]) == (3, "agent")
    assert "lint" in chat.model.requests[2].results[0]
    assert {request.headers["Authorization"] for request in runs.requests} == {"Bearer ghp_example"}
    assert "It is green." in until(lambda: messages()[1:])[0]
    assert messages()[0] == "lint failed"


def test_a_page_watch_with_a_notification(api, web, messages):
    page = web.page('<p>3 people are looking</p><b class="price">49 euros</b>', name="kettle")
    chat = api.chat(finalizes(), calls("notify", text="Now 39 euros") + finalizes())
    task = chat.loop(PRICE.replace("https://shop.example.com", web.url))
    api.turn(task)
    page.body = page.body.replace("3 people", "8 people")
    assert api.fire(task) is None
    page.body = page.body.replace("49", "39")
    api.fire(task)
    assert "- 49 euros\n+ 39 euros" in chat.model.requests[1].text
    assert until(messages) == ["Now 39 euros"]
