"""The folder that holds an embedded install: its database and its key."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

DATABASE = "qloop.sqlite3"
KEY = "secret.key"


def data_folder() -> Path:
    folder = Path(os.environ.get("QLOOP_DATA_DIR") or user_data_path("qloop")).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def stored_key(folder: Path) -> str:
    """The folder's key, made at first use."""
    path = folder / KEY
    with FileLock(folder / "key.lock"):
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.touch(mode=0o600)
            partial.write_text(secrets.token_urlsafe(50))
            partial.replace(path)
    return path.read_text().strip()
