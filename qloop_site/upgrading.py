"""Migrations: one process at a time, and never without a copy of the database."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from filelock import FileLock

from loops.db import Lock
from loops.errors import Refusal
from qloop_site.backups import write_backup
from qloop_site.startup import own_connection

log = logging.getLogger(__name__)
COPIES_KEPT = 3
_WITHOUT_COPY = "Or make a copy yourself, and start once with QLOOP_MIGRATION_COPY=false."


def pending_migrations(connection: Any) -> bool:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    known = {*loader.disk_migrations, *(old for each in loader.disk_migrations.values() for old in each.replaces)}
    if unknown := [
        ".".join(key) for key in loader.applied_migrations if key[0] in ("loops", "studio") and key not in known
    ]:
        raise Refusal(f"A newer qloop has used this database ({unknown[0]}). Upgrade, or restore an earlier copy.")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def migrating(connection: Any) -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
    else:
        with own_connection() as session:
            session.execute("SELECT pg_advisory_lock(%s)", [Lock.MIGRATING.value])
            yield


def copy_database(connection: Any) -> None:
    if not (settings.MIGRATION_COPY and MigrationRecorder(connection).has_table()):
        return
    folder = settings.DATA_DIR / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    embedded = connection.vendor == "sqlite"
    # Named for the schema, so that an upgrade which fails at every start cannot push the good copies out.
    applied = len(MigrationRecorder(connection).applied_migrations())
    path = folder / f"before-migration-{timezone.now():%Y%m%d}-{applied}.{'zip' if embedded else 'pgdump'}"
    if embedded:
        write_backup(Path(connection.settings_dict["NAME"]), settings.SECRET_KEY, path)
    else:
        _dump(connection, path)
    log.info("The database was copied to %s before its migration", path)
    for old in sorted(folder.glob("before-migration-*"), key=lambda each: each.stat().st_mtime)[:-COPIES_KEPT]:
        old.unlink()


def _dump(connection: Any, path: Path) -> None:
    if not shutil.which("pg_dump"):
        raise Refusal(f"The database needs a migration, and pg_dump is not installed to copy it. {_WITHOUT_COPY}")
    # The same connection arguments as `manage.py dbshell` gives psql, with the password in the environment.
    (_psql, *arguments), variables = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    partial = path.with_name("partial.pgdump")
    partial.touch(mode=0o600)
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={partial}", *arguments]
    done = subprocess.run(command, env=os.environ | (variables or {}), capture_output=True, text=True)
    if done.returncode:
        partial.unlink()
        raise Refusal(
            f"The database needs a migration, and could not be copied.\n{done.stderr}Mend that. {_WITHOUT_COPY}"
        )
    partial.replace(path)
