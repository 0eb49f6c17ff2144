"""An install that runs as real `qloop` processes."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.live import Api, until
from tests.operations.services import free_port

QLOOP = str(Path(sys.executable).with_name("qloop"))
ROOT = Path(__file__).parents[2]
_NOT_INHERITED = ("QLOOP_", "DJANGO_", "OPENAI_", "DATABASE_URL", "REDIS_URL", "PYTHONPATH", "PYTHONUNBUFFERED")


class Member(Api):
    """The usual client, with a token from the command."""

    def __init__(self, install, models, token):
        self.server, self.models, self.token = install, models, token


class Install:
    def __init__(self, folder, command=QLOOP, **variables):
        folder.mkdir(exist_ok=True)
        self.folder, self.data, self.command, self.port = folder, folder / "data", command, free_port()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.env |= {"QLOOP_DATA_DIR": str(self.data), "QLOOP_ALLOW_PRIVATE": "127.0.0.1", **variables}
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False)
        self.processes = []

    def close(self):
        self.http.close()
        for process in self.processes:
            process.kill()
            process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def run(self, *arguments, program=None, **variables):
        command = [program or self.command, *map(str, arguments)]
        options = {"env": self.env | variables, "cwd": self.folder, "capture_output": True, "text": True}
        return subprocess.run(command, timeout=120, **options)

    def does(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def refuses(self, *arguments, **options):
        """Its message."""
        done = self.run(*arguments, **options)
        assert done.returncode != 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done.stderr

    def member(self, models, team="crew"):
        return Member(self, models, self.does("token", "--user", "ada", "--team", team))

    def spawn(self, *arguments, program=None, **variables):
        with (self.folder / "log").open("ab") as log:
            command = [program or self.command, *map(str, arguments)]
            options = {"env": self.env | variables, "cwd": self.folder, "stdout": log, "stderr": log}
            self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def serve(self, *arguments, **variables):
        return self.answering(self.spawn("serve", "--port", self.port, *arguments, **variables))

    def answering(self, process):
        until(lambda: process.poll() is not None or self.health(), 60)
        assert process.poll() is None, self.log
        return process

    def health(self):
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").json()

    def is_healthy(self):
        return set((self.health() or {}).values()) == {"ok"}

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
