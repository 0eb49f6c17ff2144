"""PostgreSQL and Redis on loopback, in scratch folders.

python -m tests.operations.services pytest     # runs the command with both, as QLOOP_TEST_*_URL
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name, package):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (str(debian[-1]) if debian else pytest.skip(f"No {name} (apt install {package})."))


class Service:
    user = None

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="qloop-service-"))

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(self.command, stdout=output, stderr=output, cwd=self.folder, user=self.user)
        for _ in range(600):
            assert self.process.poll() is None, log.read_text()
            try:
                self.ping()
                return self
            except psycopg.OperationalError, redis.RedisError:
                time.sleep(0.05)
        self.stop()
        raise TimeoutError(log.read_text())

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # both take it as "drop the clients and stop"
        self.process.wait(60)


class Postgres(Service):
    def __init__(self):
        initdb, postgres = (program(name, "postgresql") for name in ("initdb", "postgres"))
        super().__init__()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.user = "postgres"
            shutil.chown(self.folder, self.user)
        making = [initdb, "-D", "data", "-U", "qloop", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(making, check=True, capture_output=True, cwd=self.folder, user=self.user)
        self.command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.url = f"postgres://qloop@127.0.0.1:{self.port}/postgres"

    def ping(self):
        psycopg.connect(self.url).close()

    def new_database(self):
        name = f"qloop_{uuid.uuid4().hex[:8]}"
        with psycopg.connect(self.url, autocommit=True) as session:
            session.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"


class Redis(Service):
    def __init__(self):
        server = program("redis-server", "redis-server")
        super().__init__()
        self.command = [server, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def channels(self):
        """Those that someone listens to."""
        with redis.Redis.from_url(self.url) as client:
            return client.pubsub_channels()

    ping = channels


if __name__ == "__main__":
    with Postgres() as database, Redis() as layer:
        urls = {"QLOOP_TEST_DATABASE_URL": database.new_database(), "QLOOP_TEST_REDIS_URL": layer.url}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | urls))
