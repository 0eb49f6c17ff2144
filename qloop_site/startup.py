"""Gets Django and the database ready for a command or a server, or says why that cannot be."""

import os
from functools import cache
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection, connections

from loops.db import Lock
from loops.errors import Conflict, Refusal
from qloop_site.data_folder import DATABASE, occupy

SCALING_OUT = "Several processes need both DATABASE_URL (PostgreSQL) and REDIS_URL."


def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "qloop_site.settings")
    django.setup(set_prefix=False)


def own_connection() -> Any:
    """A PostgreSQL connection outside the pool. It fails with the server's own words, and can keep a session lock."""
    import psycopg

    try:
        return psycopg.connect(**connection.get_connection_params(), autocommit=True)
    except psycopg.Error as fault:
        raise OperationalError(fault) from None


def open_install() -> None:
    set_up_django()
    from qloop_site.upgrading import pending_migrations

    if settings.EMBEDDED and not (path := settings.DATA_DIR / DATABASE).exists():
        path.touch(mode=0o600)  # SQLite gives its journal the same mode
    elif not settings.EMBEDDED:
        own_connection().close()
    if pending_migrations(connection):
        call_command("migrate", verbosity=0, skip_checks=True)


def require_shared_services(command: str) -> None:
    missing = [
        name for name, unset in (("DATABASE_URL", settings.EMBEDDED), ("REDIS_URL", not settings.REDIS_URL)) if unset
    ]
    if missing:
        raise Refusal(
            f"`{command}` is one of several processes, which share their work through PostgreSQL and their news "
            f"through Redis. Set {' and '.join(missing)}, or run everything in one process with `qloop serve`."
        )


@cache  # the lock lasts as long as the process
def open_for_serving() -> Any:
    place = occupy(settings.DATA_DIR, f"Stop it first. {SCALING_OUT}") if settings.EMBEDDED else _join_database()
    if settings.REDIS_URL:
        _require_redis()
    open_install()
    connections.close_all()
    return place


def _join_database() -> Any:
    """Processes with Redis share a lock that one without it needs for itself: they could not hear each other."""
    session = own_connection()
    function = "pg_try_advisory_lock_shared" if settings.REDIS_URL else "pg_try_advisory_lock"
    if not session.execute(f"SELECT {function}(%s)", [Lock.SERVING.value]).fetchone()[0]:
        raise Conflict(f"Another qloop process is using this database, and one of the two has no Redis. {SCALING_OUT}")
    return session


def _require_redis() -> None:
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=3, socket_timeout=3) as client:
            client.ping()
    except (redis.RedisError, ValueError) as fault:
        raise Refusal(f"Redis cannot be used. Check REDIS_URL. {fault}") from None
