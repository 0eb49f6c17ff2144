"""The main job on an installed `qloop`. QLOOP_TEST_COMMANDS lists the installs, separated as PATH is."""

import os
import re

import pytest

from tests.operations.install import QLOOP, ROOT
from tests.stand_ins.model import calls, finalizes


@pytest.mark.parametrize("command", os.environ.get("QLOOP_TEST_COMMANDS", QLOOP).split(os.pathsep))
def test_an_installed_qloop_runs_a_loop_and_serves_its_pages(new_install, models, web, command):
    install = new_install(command)
    api = install.member(models)
    password = install.does("reset-password", "ada")
    install.serve()
    status = web.page("<html><body><p>The deploy is green.</p></body></html>")
    chat = api.chat(calls("search_visit", url=status.url), finalizes("All green."))
    task = chat.loop("1h check the deploy --max-turns 1")
    run = api.turn(task)
    assert (run["reply"], api.task(task)["stop_reason"]) == ("All green.", "max_turns")
    assert "The deploy is green." in chat.model.requests[1].results[0]

    english = install.http.get("/login").text
    for catalogue in (ROOT / "qloop_site" / "locale").glob("*/LC_MESSAGES/django.po"):
        language = catalogue.parents[1].name.lower().replace("_", "-")
        assert title(install.http.get("/login", headers={"Accept-Language": language}).text) != title(english)
    form = {"username": "ada", "password": password, "csrfmiddlewaretoken": install.http.cookies["csrftoken"]}
    assert install.http.post("/login", data=form).is_redirect
    page = install.http.get(chat.path).text
    assets = set(re.findall(r'(?:href|src)="(/static/[^"]+)"', page))
    assert "All green." in page and "/static/css/qloop.css" in assets
    assert {install.http.get(path).status_code for path in (*assets, "/crontab", f"/runs/{run['id']}")} == {200}


def title(page):
    return re.search(r"<title>(.*?)</title>", page, re.DOTALL)[1]
