"""A backup of an embedded install: one zip file with a snapshot of the database, and the key to its secrets."""

import os
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from loops.errors import Conflict, Refusal
from loops.sealing import opens
from qloop_site.data_folder import DATABASE, KEY, data_folder, occupy, store_key, stored_key
from qloop_site.environment import read_environment

MARK = b"qloop backup 1"


def back_up(target: Path) -> None:
    folder, key = _embedded_install()
    if not (folder / DATABASE).exists():
        raise Refusal(f"There is no install in {folder}. Set QLOOP_DATA_DIR as it is set for the server.")
    if not target.parent.is_dir():
        raise Refusal(f"There is no folder {target.parent} to write the backup in.")
    if target.exists() and not _is_backup(target):
        raise Conflict(f"{target} exists and is not a qloop backup, so it is left as it is. Name another file.")
    require_the_key(folder / DATABASE, key := key or stored_key(folder))
    write_backup(folder / DATABASE, key, target)


def require_the_key(database: Path, key: str) -> None:
    """With another key a backup or a move would succeed, and every stored secret would be lost."""
    columns = (
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name GLOB 'sealed_*'"
    )
    with closing(sqlite3.connect(database, timeout=20)) as source:
        sealed = [
            text
            for table, column in source.execute(columns).fetchall()
            for (text,) in source.execute(f"SELECT {column} FROM {table} WHERE {column} != ''")
        ]
    if sealed and not any(opens(key, text) for text in sealed):
        raise Refusal("This key does not open the install's secrets. Set QLOOP_SECRET_KEY as it is set for its server.")


def write_backup(database: Path, key: str, target: Path) -> None:
    """The file appears whole or not at all. Writers go on meanwhile: the snapshot is one read transaction."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".qloop-") as scratch:
        snapshot, partial = Path(scratch, DATABASE), Path(scratch, "partial.zip")
        with closing(sqlite3.connect(database, timeout=20)) as source:
            source.execute("VACUUM INTO ?", [str(snapshot)])
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.comment = MARK
                archive.writestr(KEY, key)
                archive.write(snapshot, DATABASE)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


def restore(source: Path) -> Path:
    """Fills the data folder, and returns it."""
    folder, wanted_key = _embedded_install()
    if not _is_backup(source):
        raise Refusal(f"{source} is not a file that `qloop backup` wrote, or it was cut short.")
    lock = occupy(folder, "Stop it, and restore into an empty folder.")
    try:
        if held := sorted(
            each.name for each in folder.iterdir() if each.suffix != ".lock" and each.name != "lost+found"
        ):
            raise Conflict(f"{folder} is not empty (it holds {held[0]}). Set QLOOP_DATA_DIR to an empty folder.")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            key = _unpack(source, database := Path(scratch, DATABASE))
            if wanted_key and wanted_key != key:
                raise Refusal("QLOOP_SECRET_KEY is not the key of this backup. Unset it: the backup brings its own.")
            store_key(folder, key)
            database.replace(folder / DATABASE)
    finally:
        lock.release()
    return folder


def _embedded_install() -> tuple[Path, str]:
    environment = read_environment()
    if environment.DATABASE_URL:
        raise Refusal("This is for an embedded install. With DATABASE_URL, use pg_dump and keep QLOOP_SECRET_KEY safe.")
    return data_folder(), environment.QLOOP_SECRET_KEY


def _is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == MARK
    except BadZipFile:
        return False


def _unpack(source: Path, database: Path) -> str:
    """Writes the database and returns the key."""
    database.touch(mode=0o600)
    try:
        with ZipFile(source) as archive, archive.open(DATABASE) as packed, database.open("wb") as file:
            shutil.copyfileobj(packed, file)
            file.flush()
            os.fsync(file.fileno())
            key = archive.read(KEY).decode()
        with closing(sqlite3.connect(database)) as copy:
            if (verdict := copy.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
    except (BadZipFile, KeyError, EOFError, zlib.error, sqlite3.DatabaseError, UnicodeDecodeError) as fault:
        raise Refusal(f"{source} is damaged, and nothing was restored: {fault}") from None
    return key
