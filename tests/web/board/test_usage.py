import csv
import io
import re
from datetime import timedelta
from html import unescape

import pytest

from loops.models import DailyUsage
from loops.teams.spending import local_day
from tests.scheduling.tasks import IDLE, PRICED, costing


@pytest.fixture
def task(api):
    """Today a task spent 1.5 credits. Yesterday 2 were estimated, and the demo model pretended to spend 7."""
    task = api.chat(costing(1.5), connection=PRICED).loop(f"{IDLE} =SUM(A1);@B2 部署")
    api.fire(task)
    yesterday = {"team": api.actor.team, "day": local_day(api.actor.team) - timedelta(days=1)}
    yesterday |= {"kind": "chat", "user_id": api.actor.user.pk}
    tokens = {"input_tokens": 10, "cached_tokens": 0, "output_tokens": 5}
    for model, source, credits in (("-home", "estimate", 2), ("demo", "demo", 7)):
        DailyUsage.objects.create(model=model, price_source=source, microcredits=credits * 10**6, **yesterday, **tokens)
    return task


def test_usage_adds_up_by_day_task_and_model_with_pretend_credits_apart(api, task):
    usage = api.get("/usage")
    assert [usage["total"][name] for name in ("credits", "estimated_credits", "demo_credits")] == [3.5, 2, 7]
    assert [day["credits"] for day in usage["days"]] == [2, 1.5]
    assert [(row["task"], row["credits"]) for row in usage["tasks"]] == [(None, 2), (task["id"], 1.5)]
    assert [row["model"] for row in usage["models"]] == ["-home", "stand-in", "demo"]
    assert [usage["members"][0][name] for name in ("member", "kind", "credits")] == [api.actor.user.username, "chat", 2]
    assert api.stranger().get("/usage")["total"]["credits"] == 0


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
