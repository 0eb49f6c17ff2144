import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from loops.models import Task
from loops.scheduling.flags import FLAGS
from qloop_site.command import main
from qloop_site.commands import client_api
from tests.live import until
from tests.stand_ins.model import calls, fails, finalizes

QLOOP = Path(sys.executable).with_name("qloop")


@pytest.fixture
def environment(api):
    return {"QLOOP_URL": api.server.url, "QLOOP_TOKEN": api.token, "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def qloop(environment, tmp_path, monkeypatch):
    """Runs a command in this process, as if on a terminal that takes escape codes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *words, **options: CliRunner(env=environment).invoke(main, words, color=True, **options)


@pytest.fixture
def started(environment, tmp_path):
    """Starts the installed command."""
    processes = []

    def start(*words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([QLOOP, *words], cwd=tmp_path, env=os.environ | environment, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def script(api, *steps, then=None):
    model, connection = api.connect(*steps, then=then)
    api.patch("/team", default_connection=connection)
    return model


def test_ask_prints_the_answer_and_none_of_its_escape_codes(api, qloop):
    model = script(api, calls("\x1b[2J"), finalizes("晴れ\x1b]52;c;eA==\x07\x9b2J\rok"))
    done = qloop("ask", "-", input="How is it?")
    assert (done.exit_code, done.stdout) == (0, "晴れ�]52;c;eA==��2J�ok\n")
    assert "\x1b[2J" not in done.stderr
    assert "How is it?" in model.requests[0].text


def test_ask_fails_when_its_run_does(api, qloop):
    script(api, fails(400, "No good."))
    done = qloop("ask", "--json", "Go")
    assert (done.exit_code, json.loads(done.stdout)["status"]) == (1, "failed")


def test_a_refusal_is_exit_code_two_with_its_reason(api, qloop, web):
    for words, reason in [
        (["loop", "5m", "check", "--max-turn", "3"], "--max-turns"),
        (["loop"], "Nothing was started"),
        (["ask", "／loop", "5m", "check"], "runs once"),
        (["ask", "Go", "--profile", "nobody"], "no profile named"),
        (["ask", "Go", "--token", "wrong"], "valid API token"),
        (["tasks", "--url", web.url], "status 404"),
    ]:
        done = qloop(*words, "--json")
        assert (done.exit_code, reason in json.loads(done.stdout)["error"]["message"]) == (2, True), done.output
    assert api.items("/chats") == []


def test_loop_passes_its_flags_on_and_ends_with_its_task(api, qloop):
    model = script(api, calls("note_add", text="seen"), finalizes("All well."))
    done = qloop("loop", "--max-turns", "1", "7m", "run", "mkdir", "-p", "out", "--force")
    assert (done.exit_code, done.stdout) == (0, "All well.\n")
    assert all(part in done.stderr for part in ("6 minutes", "note_add", "1 of 1 turns"))
    assert "run mkdir -p out --force" in model.requests[0].text


def test_the_help_of_loop_names_every_flag_of_the_line(qloop):
    shown = qloop("loop", "--help").stdout
    assert [flag.name for flag in FLAGS if f"{flag.name} {flag.value}" not in shown] == []


def test_loop_fails_when_a_failure_pauses_its_task(api, qloop):
    script(api, then=fails(401, "Bad key."))
    done = qloop("loop", "5m", "check", "--json")
    assert done.exit_code == 1
    assert {json.loads(line)["type"] for line in done.stdout.splitlines()} == {"task", "event", "run"}


def test_loop_sends_the_task_list_whenever_it_changes_and_ctrl_c_closes_its_chat(api, started, tmp_path):
    model = script(api, finalizes("Done."), finalizes().after(threading.Event()))
    (tmp_path / ".qoder").mkdir()
    (tasks := tmp_path / ".qoder/loop.md").write_bytes("\ufeff- water\r\n- weed".encode())
    process = started("loop", "1h")
    assert process.stdout.readline() == "Done.\n"
    assert "- water\n- weed" in model.requests[0].text
    tasks.write_text("- harvest")
    task = until(Task.objects.filter(task_list="- harvest").exclude(chat__heartbeat_at=None).first)
    run = api.post(f"/tasks/{task.pk}/run")["run"]
    assert "- harvest" in until(lambda: model.requests[1:])[0].text
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130
    assert (api.get(f"/tasks/{task.pk}")["stop_reason"], api.wait(run)["status"]) == ("chat_closed", "cancelled")


def test_a_quoted_value_stays_one_value_and_a_durable_task_outlives_the_terminal(api, started):
    process = started("loop", "--json", "--cron", "0 0 1 1 *", "-p", "--tz=Asia/Tokyo", "say", "it's time")
    task = json.loads(process.stdout.readline())["task"]
    process.terminate()
    assert process.wait(10) == 130
    assert (task["mode"], task["prompt"], api.task(task)["status"]) == ("cron", "say it's time", "active")


def test_tasks_are_listed_capped_paused_resumed_and_deleted(api, qloop):
    task = api.chat().loop('--cron "0 0 1 1 *" --durable --max-turns 5 report')["id"]
    assert "0/2.5 credits" in qloop("tasks", "cap", task, "--max-credits", "2.5", "--max-turns", "none").stdout
    assert [json.loads(qloop("tasks", "--json", verb, task).stdout)["status"] for verb in ("pause", "resume")] == [
        "paused",
        "active",
    ]
    assert "0 turns" in qloop("tasks").stdout
    assert qloop("tasks", "cap", task, "--max-turns", "0").exit_code == 2
    qloop("tasks", "delete", task)
    assert json.loads(qloop("tasks", "--json").stdout)["count"] == 0


def test_import_goes_on_past_a_bad_file_and_says_so(api, qloop):
    Path("世界 & co.json").write_text(json.dumps({"entries": {"0": {"key": ["tea"], "content": "Green."}}}))
    Path("bad.json").write_text("{")
    done = qloop("import", "bad.json", "missing.png", "世界 & co.json", "--json")
    bad, missing, good = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, "error" in bad, "error" in missing) == (1, True, True)
    assert (good["kind"], good["name"], good["count"]) == ("lorebook", "世界 & co", 1)


def test_events_can_be_followed_from_any_point(api):
    slow = threading.Event()
    chat = api.chat(finalizes().after(slow))
    path = f"/runs/{chat.send('Go.')['run']}/events"
    until(lambda: len(api.get(path, wait=5)["items"]) == 2)
    assert api.get(path, after=2, wait=0.1) == {"items": [], "ended": False}
    slow.set()
    assert api.get(path, after=2, wait=10)["items"][0]["seq"] == 3
    assert api.get(path, after=100, wait=10) == {"items": [], "ended": True}
    assert api.stranger().request("GET", path).status_code == 404


def test_the_commands_load_no_django():
    probe = "import sys, qloop_site.command; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


def test_loop_waits_when_a_person_pauses_a_task_whose_last_run_failed(api, started):
    script(api, then=finalizes("Could not.", failed=True))
    process = started("loop", "1d", "check")
    next(line for line in process.stderr if "next at" in line)
    api.patch(f"/tasks/{Task.objects.get().pk}", paused=True)
    next(line for line in process.stderr if "paused it" in line)
    api.ok("DELETE", f"/tasks/{Task.objects.get().pk}")
    assert "it was deleted" in process.stderr.read()


def test_a_command_that_follows_waits_out_an_outage_of_the_database(web, monkeypatch):
    page = web.page({"error": {"code": "unavailable", "message": "Away."}}, 503, name="api")

    def come_back(seconds):
        page.status, page.body = 200, {"id": 1}

    monkeypatch.setattr(client_api, "time", SimpleNamespace(sleep=come_back))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert client_api.Server(web.url, "token", SimpleNamespace(notice=print)).insist("GET", "/runs/1") == {"id": 1}
