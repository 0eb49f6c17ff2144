"""The folder that holds an embedded install: its database and its key."""

import os
import secrets
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

from loops.errors import Conflict

DATABASE = "qloop.sqlite3"
KEY = "secret.key"


def data_folder() -> Path:
    folder = Path(os.environ.get("QLOOP_DATA_DIR") or user_data_path("qloop")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as fault:
        raise ImproperlyConfigured(f"QLOOP_DATA_DIR: {folder} cannot be used as a folder: {fault.strerror}") from None
    return folder


def stored_key(folder: Path) -> str:
    """The folder's key, made at first use."""
    path = folder / KEY
    with FileLock(folder / "key.lock"):
        if not path.exists():
            store_key(folder, secrets.token_urlsafe(50))
    return path.read_text().strip()


def store_key(folder: Path, key: str) -> None:
    partial = folder / f"{KEY}.partial"
    partial.touch(mode=0o600)
    with partial.open("w") as file:
        file.write(key)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(folder / KEY)


def database_settings(folder: Path) -> dict[str, Any]:
    pragmas = ("journal_mode=WAL", "synchronous=FULL", f"journal_size_limit={2**26}")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / DATABASE,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "; ".join(f"PRAGMA {each}" for each in pragmas),
        },
    }


def occupy(folder: Path, advice: str) -> BaseFileLock:
    """Keeps every other server off the folder, until the lock is dropped or the process ends in any way."""
    lock = FileLock(folder / "server.lock", thread_local=False)
    try:
        lock.acquire(timeout=1)  # a server that was just killed may still be letting go
    except Timeout:
        raise Conflict(f"Another qloop server is using {folder}. {advice}") from None
    return lock
