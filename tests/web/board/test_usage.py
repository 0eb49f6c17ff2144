import csv
import io
import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from loops.engine.writer import store_charges
from loops.llm.types import Attempt, Usage
from loops.models import Run
from tests.scheduling.tasks import IDLE, PRICED, costing


@pytest.fixture
def task(api):
    """Today a task spent 1.5 credits. Yesterday 2 were estimated, and the demo model pretended to spend 7."""
    task = api.chat(costing(1.5), connection=PRICED).loop(f"{IDLE} =SUM(A1);@B2 部署")
    api.fire(task)
    run = Run(pk=-1, team=api.actor.team, kind="chat", author=api.actor.user)
    attempts = (
        Attempt("-home", Usage(10, 0, 5), 2 * 10**6, "estimate"),
        Attempt("demo", Usage(10, 0, 5), 7 * 10**6, "demo"),
    )
    store_charges([(run, number, timezone.now() - timedelta(days=1), each) for number, each in enumerate(attempts)])
    return task


def test_usage_adds_up_by_day_task_and_model_with_pretend_credits_apart(api, task):
    usage = api.get("/usage")
    assert [usage["total"][name] for name in ("credits", "estimated_credits", "demo_credits")] == [3.5, 2, 7]
    assert [day["credits"] for day in usage["days"]] == [2, 1.5]
    assert [(row["task"], row["credits"]) for row in usage["tasks"]] == [(None, 2), (task["id"], 1.5)]
    assert [row["model"] for row in usage["models"]] == ["-home", "stand-in", "demo"]
    assert api.stranger().get("/usage")["total"]["credits"] == 0


def test_usage_is_split_by_who_spent_it_and_on_what(api, task):
    colleague = api.colleague()
    chat = colleague.post("/chats", profile=api.get(f"/chats/{task['chat']}")["profile"])["id"]
    colleague.wait(colleague.post(f"/chats/{chat}/messages", text="Hello.")["run"])
    me, other = api.actor.user.username, colleague.actor.user.username
    rows = [(row["member"], row["kind"]) for row in api.get("/usage")["members"]]
    assert rows == [(me, "chat"), (me, "task"), (other, "chat")]


def test_yesterday_is_one_click_away_and_marks_estimates_and_pretence(api, pages, task):
    client = pages(api)
    shown = client.get(unescape(re.search(r'href="([^"]+)">Yesterday', client.get("/usage").text)[1])).text
    assert "2 of them estimated" in shown and "7 pretend" in shown and task["id"] not in shown


def test_the_csv_holds_no_formula(api, pages, task):
    rows = list(csv.DictReader(io.StringIO(pages(api).get("/usage.csv").content.decode("utf-8-sig"))))
    assert [(row["model"], row["prompt"], row["credits"], row["demo_credits"]) for row in rows] == [
        ("'-home", "", "2", "0"),
        ("demo", "", "0", "7"),
        ("stand-in", "'=SUM(A1);'@B2 部署", "1.5", "0"),
    ]


def test_a_range_that_cannot_be_shown_is_refused(api, pages):
    client = pages(api)
    for query in ("start=2031-02-02&end=2031-02-01", "start=2001-01-01&end=2031-01-01", "start=soon"):
        answers = (
            api.request("GET", f"/usage?{query}"),
            client.get(f"/usage?{query}"),
            client.get(f"/usage.csv?{query}"),
        )
        assert [answer.status_code for answer in answers] == [422] * 3
