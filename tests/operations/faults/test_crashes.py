"""200 capped tasks and a stream of messages, through 20 kills and a restart of each service."""

import io
import itertools
import json
import random
import re
import threading
import time
import zipfile
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime

import httpx

from tests.live import Chat, until
from tests.stand_ins.model import calls, finalizes

TASKS, KILLS, TURNS, CREDITS = 200, 20, 3, 4
MICRO = 10**6
PRICES = {"input_price": 10, "output_price": 10}  # makes each answer one credit


class Load:
    """Half of the tasks are capped by turns, and half by credits. Messages go to the same chats meanwhile."""

    def __init__(self, install, models):
        self.api, self.random = install.member(models), random.Random(8)
        self.api.patch("/team", daily_credit_limit=100_000)
        first = self.api.chat(then=self.answer, connection=PRICES, wall_clock_budget_ms=120_000)
        self.model, self.accepted, self.refused, self.done = first.model, {}, 0, threading.Event()
        self.chats = [Chat(self.api, self.api.post("/chats", profile=first.profile)["id"]) for _ in range(TASKS)]
        for chat, cap in zip(self.chats, itertools.cycle([f"--max-turns {TURNS}", f"--max-credits {CREDITS}"])):
            chat.loop(f"1m check {cap}")
        self.sender = threading.Thread(target=self.send, daemon=True)
        self.sender.start()

    def answer(self, request):
        step = finalizes() if request.results else calls("note_add", text="seen")
        return step.costing(1000, 0).after(self.random.uniform(0.1, 4))

    def send(self):
        for number in range(2000):
            if self.done.wait(0.2):
                return
            try:
                self.accepted[self.random.choice(self.chats).send(f"message {number}.")["run"]] = f"message {number}."
            except httpx.TransportError, AssertionError:
                self.refused += 1

    def settle(self):
        self.done.set()
        self.sender.join()
        for _ in range(420):
            with suppress(httpx.TransportError):
                unfinished = [self.api.get("/runs", status=each, limit=1) for each in ("queued", "running")]
                if not any(each["count"] for each in [*unfinished, self.api.get("/tasks", limit=1)]):
                    return
            time.sleep(1)
        raise AssertionError(f"Not everything ended: {unfinished} {self.api.get('/tasks', limit=3)}")


def pause(chance):
    """A few seconds, but never past the top of the minute: the next fault then meets 200 fires."""
    time.sleep(min(chance.uniform(2, 5), 60 - time.time() % 60 + chance.uniform(0.05, 0.4)))


def test_three_workers_survive_kills_and_restarts_of_postgresql_and_redis(scaled, models, postgres, redis):
    commands = [("worker",)] * 3 + [("serve", "--no-worker", "--port", scaled.port)]
    processes = [scaled.spawn(*command) for command in commands]
    until(lambda: scaled.log.count("worker is running") == 3 and scaled.is_healthy(), 120)
    load, chance = Load(scaled, models), random.Random(1)

    def restart_the_dead():  # as systemd would: a process that starts during an outage exits
        for index, process in enumerate(processes):
            processes[index] = process if process.poll() is None else scaled.spawn(*commands[index])

    for number in range(KILLS):
        pause(chance)
        restart_the_dead()
        victim = processes[3 if number % 5 == 4 else number % 3]
        victim.kill()
        victim.wait()
        restart_the_dead()
        if service := {6: postgres, 13: redis}.get(number):
            service.stop()
            time.sleep(3)
            service.start()
    until(lambda: restart_the_dead() or scaled.is_healthy(), 120)
    check("three workers", scaled, load)
    assert "deadlock detected" not in (postgres.folder / "log").read_text()


def test_an_embedded_server_survives_kills(install, models):
    server = install.serve()
    load, chance = Load(install, models), random.Random(1)
    for _ in range(KILLS):
        pause(chance)
        server.kill()
        server.wait()
        server = install.serve()
    check("embedded", install, load)


def check(name, install, load):
    load.settle()
    with zipfile.ZipFile(io.BytesIO(load.api.ok("GET", "/team/export", timeout=120).content)) as export:
        tables = ("task", "run", "message", "charge", "event", "dailyusage")
        tasks, runs, messages, charges, events, usage = (
            [json.loads(line) for line in export.read(f"data/{table}.jsonl").splitlines()] for table in tables
        )
    check_tasks(tasks, runs, load.model.requests)
    check_runs(runs, charges, events)
    assert sum(each["microcredits"] for each in usage) == sum(run["microcredits"] for run in runs)

    said, run_by_id = Counter(each["text"] for each in messages), {run["id"]: run for run in runs}
    answered = Counter(each["info"].get("run") for each in messages)
    assert len(load.accepted) > 50
    for run_id, text in load.accepted.items():  # each has its reply, or a notice of why it has none
        assert (said[text], answered[run_id]) == (1, 1), run_by_id.get(run_id)

    interrupted = [run for run in runs if run["reason"] == "interrupted"]
    assert interrupted, "no kill met a run"
    late = sorted(seconds(run["slot"], run["started_at"]) for run in runs if run["slot"] and run["started_at"])
    figures = {
        "runs": len(runs),
        "completed": sum(run["status"] == "completed" for run in runs),
        "interrupted": len(interrupted),
        "longest interrupted run (s)": round(
            max(seconds(run["started_at"], run["finished_at"]) for run in interrupted), 1
        ),
        "slot to start, median and worst (s)": [round(late[len(late) // 2], 1), round(late[-1], 1)],
        "messages accepted and not": [len(load.accepted), load.refused],
        "model requests and charges": [len(load.model.requests), len(charges)],
    }
    print(f"\n{name}: {json.dumps(figures, indent=2)}")


def check_tasks(tasks, runs, requests):
    started = grouped((run for run in runs if run["started_at"]), "task_id")
    openings = (
        re.search(r"Scheduled task (\w+), turn (\d+)", each.texts("user")[-1]) for each in requests if not each.results
    )
    asked = Counter((found[1], int(found[2])) for found in openings if found)
    assert len(asked) > TASKS and max(asked.values()) == 1, "the model was asked for one turn twice"
    assert max(Counter((run["task_id"], run["slot"]) for run in runs if run["slot"]).values()) == 1
    assert len(tasks) == TASKS
    for task in tasks:
        own = started[task["id"]]
        assert task["turns_used"] == len(own) and (task["id"], len(own) + 1) not in asked
        assert task["microcredits"] == sum(run["microcredits"] for run in own)
        assert all(seconds(one["finished_at"], other["started_at"]) >= 0 for one, other in itertools.pairwise(own))
        if task["max_turns"]:
            assert (task["stop_reason"], len(own)) == ("max_turns", TURNS)
        else:  # a run is never cut short by its cap, and none starts once it is reached
            assert task["stop_reason"] == "max_credits"
            assert sum(run["microcredits"] for run in own[:-1]) < CREDITS * MICRO <= task["microcredits"]


def check_runs(runs, charges, events):
    charged, traced = grouped(charges, "run_id"), grouped(events, "run_id")
    for run in runs:
        assert (run["status"], run["reason"]) in {("completed", ""), ("failed", "interrupted")}, run
        assert run["microcredits"] == sum(each["microcredits"] for each in charged[run["id"]])
        trace = traced[run["id"]]
        assert [each["seq"] for each in trace] == list(range(1, len(trace) + 1))
        assert [each["seq"] for each in trace if each["type"] == "run_finished"] == [len(trace)]


def grouped(rows, column):
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def seconds(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
