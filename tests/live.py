"""The real product on loopback, in a thread of the test process, and a client for its API."""

import asyncio
import itertools
import json
import socket
import threading
import time

import httpx
import uvicorn

from loops import live
from loops.engine import process
from loops.teams.founding import enrol
from loops.teams.tokens import issue_token

_numbers = itertools.count(1)


def until(probe, seconds=10):
    """The first true value of `probe()`."""
    deadline = time.perf_counter() + seconds
    while not (value := probe()):
        assert time.perf_counter() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


class Server:
    """HTTP and sockets last for the whole test run; the engine is started for each test that asks for it."""

    def __init__(self):
        from qloop_site.asgi import build

        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(build(with_engine=False), lifespan="on", log_config=None, timeout_graceful_shutdown=1)
        self._uvicorn = uvicorn.Server(config)
        self._loop = asyncio.new_event_loop()
        serving = self._uvicorn.serve([listener])
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(serving,), daemon=True)
        self._thread.start()
        until(lambda: self._uvicorn.started)
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False)

    def run(self, coroutine):
        """Runs it on the server's event loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def start_engine(self):
        self.run(process.start_engine())

    def stop_engine(self):
        self.run(process.stop_engine(0))
        self.run(live.end_background())

    def close(self):
        self.http.close()
        self._uvicorn.should_exit = True
        self._thread.join(10)


class Api:
    """A member's client. `request` returns the raw answer; the rest insist on success and return its JSON."""

    def __init__(self, server, models, team=None, role=None):
        number = next(_numbers)
        self.server, self.models = server, models
        self.actor = enrol(f"user{number}", team or f"team{number}", role)
        self.token = issue_token(self.actor, "tests")

    def colleague(self, role="editor"):
        return Api(self.server, self.models, self.actor.team.name, role)

    def stranger(self):
        """The owner of another team."""
        return Api(self.server, self.models)

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}", **options.pop("headers", {})}
        return self.server.http.request(method, f"/api/v1{path}", headers=headers, **options)

    def ok(self, method, path, **options):
        answer = self.request(method, path, **options)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text[:400]}"
        return answer

    def get(self, path, /, **query):
        return self.ok("GET", path, params=query).json()

    def post(self, path, /, **body):
        return self.ok("POST", path, json=body).json()

    def patch(self, path, /, **body):
        return self.ok("PATCH", path, json=body).json()

    def items(self, path, /, **query):
        return self.get(path, limit=500, **query)["items"]

    def wait(self, run_id):
        run = self.get(f"/runs/{run_id}", wait=20)
        assert run["finished_at"], run
        return run

    def events(self, run_id, *types):
        lines = self.ok("GET", f"/runs/{run_id}/trace.jsonl").content.splitlines()[1:]
        return [event for event in map(json.loads, lines) if not types or event["type"] in types]

    def connect(self, *steps, then=None, **fields):
        """A scripted model, and the id of a connection to it."""
        model = self.models.model(*steps, then=then)
        name = f"model{next(_numbers)}"
        return model, self.post("/connections", name=name, base_url=model.base_url, model=model.name, **fields)["id"]

    def chat(self, *steps, then=None, connection=None, **settings):
        """A new chat, on a new profile with these settings, whose model follows the steps."""
        model, connection_id = self.connect(*steps, then=then, **(connection or {}))
        profile = self.post("/profiles", name=f"profile{next(_numbers)}", connection=connection_id, **settings)
        return Chat(self, self.post("/chats", profile=profile["id"])["id"], profile["id"], model)

    def task(self, task):
        return self.get(f"/tasks/{task['id']}")

    def runs(self, task):
        """Oldest first."""
        return self.items("/runs", task=task["id"])[::-1]

    def turn(self, task, number=1):
        """That run of the task, once it has ended."""
        return self.wait(until(lambda: self.runs(task)[number - 1 :])[0]["id"])

    def fire(self, task, **body):
        run_id = self.post(f"/tasks/{task['id']}/run", **body)["run"]
        return run_id and self.wait(run_id)


class Chat:
    def __init__(self, api, chat_id, profile_id=None, model=None):
        self.api, self.id, self.profile, self.model = api, chat_id, profile_id, model
        self.path = f"/chats/{chat_id}"

    def send(self, text):
        return self.api.post(f"{self.path}/messages", text=text)

    def ask(self, text="Go on."):
        return self.api.wait(self.send(text)["run"])

    def loop(self, line):
        return self.send(f"/loop {line}")["task"]

    def generate(self, type, **more):
        return self.api.wait(self.api.post(f"{self.path}/generate", type=type, **more)["run"])

    def texts(self, role=None):
        return [each["text"] for each in self.api.items(f"{self.path}/messages") if role in (None, each["role"])]

    def notes(self):
        return [note["text"] for note in self.api.items(f"{self.path}/notes")]
