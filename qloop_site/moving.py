"""Moves an embedded install into an empty PostgreSQL database."""

import os
from itertools import islice
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction

from loops.errors import Conflict, Refusal
from qloop_site.backups import require_the_key
from qloop_site.data_folder import DATABASE, KEY, data_folder, database_settings, occupy, stored_key
from qloop_site.environment import read_environment
from qloop_site.startup import open_install

SOURCE = "embedded"
BATCH = 1000


def move_to_postgres() -> int:
    """All rows or none, and returns how many. The data folder keeps its own."""
    folder, environment = data_folder(), read_environment()
    if not environment.DATABASE_URL:
        raise Refusal("Set DATABASE_URL to the empty PostgreSQL database that the install should move into.")
    if not (folder / DATABASE).exists():
        raise Refusal(f"There is no install in {folder}. Set QLOOP_DATA_DIR as it is set for the server.")
    lock = occupy(folder, "Stop it first, so that nothing is written during the move.")
    try:
        if not environment.QLOOP_SECRET_KEY and (folder / KEY).exists():
            os.environ["QLOOP_SECRET_KEY"] = stored_key(folder)
        open_install()
        require_the_key(folder / DATABASE, settings.SECRET_KEY)
        connections.settings[SOURCE] = connections.configure_settings({"default": database_settings(folder)})["default"]
        call_command("migrate", database=SOURCE, verbosity=0, skip_checks=True)
        return _copy([model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy])
    finally:
        lock.release()


def _copy(models: list[Any]) -> int:
    copied = 0
    with transaction.atomic():  # foreign keys are checked at its end, so the order of tables does not matter
        if any(apps.get_model("loops", name).objects.exists() for name in ("User", "Team")):
            raise Conflict("The PostgreSQL database already has users or teams. Move into an empty one.")
        tables = [model._meta.db_table for model in models]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        for model in models:
            rows = model._base_manager.using(SOURCE).order_by().iterator(BATCH)
            while batch := list(islice(rows, BATCH)):
                copied += len(model._base_manager.bulk_create(batch))
        _continue_ids(tables)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return copied


def _continue_ids(tables: list[str]) -> None:
    """From SQLite's counters, not from the highest row: charges still name the runs that were deleted."""
    with connections[SOURCE].cursor() as source, connection.cursor() as target:
        for table, last in source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0").fetchall():
            if table in tables:
                target.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
