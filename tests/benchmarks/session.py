"""One database at one size: a real server, its data, and the parts that were asked for."""

import os
import tempfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from django.db import connection

from qloop_site.startup import open_install
from tests.operations.services import Postgres, Redis

PARTS = {  # in the order in which they run, with the module of each
    **dict.fromkeys(("reads", "exports", "tools", "runs", "commands", "writes"), "features"),
    **dict.fromkeys(("rest", "punctuality", "watchers", "crowd", "workers"), "load"),
}


def measure(database, size, seed, parts):
    """Call it in a new process, whose Django then shares the server's database."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qloop-benchmark-")))
        variables = {
            "QLOOP_MAX_LIVE_TASKS": "100000",
            "QLOOP_METRICS_TOKEN": "metrics",
            "QLOOP_SECRET_KEY": "key " * 16,
        }
        variables |= {"DATABASE_URL": "", "REDIS_URL": "", "QLOOP_DATA_DIR": str(folder / "data")}
        if database == "postgresql":
            postgres = Postgres()
            postgres.command.remove("-F")  # which would skip fsync
            variables["DATABASE_URL"] = stack.enter_context(postgres).new_database()
            variables["REDIS_URL"] = stack.enter_context(Redis()).url
        os.environ.update(variables, DJANGO_SETTINGS_MODULE="qloop_site.settings")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile the source
        open_install()

        from tests.benchmarks.stopwatch import Stopwatch
        from tests.benchmarks.team import Team
        from tests.live import Api
        from tests.operations.install import Install
        from tests.stand_ins.mcp import McpSite
        from tests.stand_ins.model import ModelServer
        from tests.stand_ins.site import Site

        install = Install(folder, **variables)
        stack.callback(install.close)
        server = install.serve()
        models, web, mcp = (stack.enter_context(each()) for each in (ModelServer, Site, McpSite))
        team = Team(Api(install, models), web, mcp, seed)
        watch = Stopwatch(team, server)
        team.fill(size, watch.once)
        if database == "postgresql":
            connection.cursor().execute(
                "VACUUM ANALYZE"
            )  # as autovacuum would have, in the four weeks that were seeded
        for part in parts:
            getattr(import_module(f"tests.benchmarks.{PARTS[part]}"), part)(team, watch)
        return watch.rows
