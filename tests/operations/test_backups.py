import sqlite3
import zipfile
from contextlib import closing

import pytest
from click.testing import CliRunner

from loops.models import Connection
from qloop_site.command import main


def qloop(*arguments, folder, **variables):
    environment = {"QLOOP_DATA_DIR": str(folder), "DATABASE_URL": None, "QLOOP_SECRET_KEY": None, **variables}
    return CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)


@pytest.fixture
def backup(tmp_path):
    """Made while one row is only in the journal, and another is not committed."""
    (tmp_path / "live").mkdir()
    with closing(sqlite3.connect(tmp_path / "live" / "qloop.sqlite3")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE rows (text); INSERT INTO rows VALUES ('stored');")
        database.execute("INSERT INTO rows VALUES ('still open')")
        assert qloop("backup", tmp_path / "copy", folder=tmp_path / "live").exit_code == 0
    return tmp_path / "copy"


def test_a_restore_has_what_was_committed_and_the_key_in_private_files(backup, tmp_path):
    assert qloop("restore", backup, folder=tmp_path / "new").exit_code == 0
    assert (tmp_path / "new/secret.key").read_text() == (tmp_path / "live/secret.key").read_text()
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("copy", "new/secret.key", "new/qloop.sqlite3")} == {
        0o600
    }
    with closing(sqlite3.connect(tmp_path / "new/qloop.sqlite3")) as database:
        assert database.execute("SELECT * FROM rows").fetchall() == [("stored",)]


def test_a_restore_refuses_a_folder_that_is_not_empty(backup, tmp_path):
    assert "is not empty" in qloop("restore", backup, folder=tmp_path / "live").stderr


def test_a_restore_refuses_to_run_under_another_key(backup, tmp_path):
    assert "not the key" in qloop("restore", backup, folder=tmp_path / "new", QLOOP_SECRET_KEY="other").stderr


@pytest.mark.parametrize("fault", ["text", "another zip", "cut short", "changed"])
def test_a_foreign_or_damaged_file_restores_nothing(backup, tmp_path, fault):
    whole, bad = backup.read_bytes(), tmp_path / "bad"
    if fault == "another zip":
        with zipfile.ZipFile(bad, "w") as archive:
            archive.writestr("qloop.sqlite3", "x")
    else:
        changed = whole[:170] + bytes(20) + whole[190:]
        bad.write_bytes({"text": b"hello", "cut short": whole[:-40], "changed": changed}[fault])
    assert ("damaged" if fault == "changed" else "is not a file") in qloop(
        "restore", bad, folder=tmp_path / "new"
    ).stderr
    assert qloop("restore", backup, folder=tmp_path / "new").exit_code == 0


def test_a_backup_replaces_only_a_backup(backup, tmp_path):
    assert qloop("backup", backup, folder=tmp_path / "live").exit_code == 0
    assert "left as it is" in qloop("backup", tmp_path / "live/qloop.sqlite3", folder=tmp_path / "live").stderr


def test_a_backup_of_nothing_or_of_postgresql_is_refused(tmp_path):
    assert "There is no install" in qloop("backup", tmp_path / "copy", folder=tmp_path / "none").stderr
    assert "pg_dump" in qloop("backup", tmp_path / "copy", folder=tmp_path, DATABASE_URL="postgres:///qloop").stderr


def test_a_backup_refuses_a_key_that_does_not_open_the_secrets(backup, tmp_path, settings):
    (row := Connection()).api_key = "sk-secret"
    with closing(sqlite3.connect(tmp_path / "live/qloop.sqlite3")) as database, database:
        database.execute("CREATE TABLE keys AS SELECT ? AS sealed_api_key", [row.sealed_api_key])
    assert "does not open" in qloop("backup", backup, folder=tmp_path / "live").stderr
    assert qloop("backup", backup, folder=tmp_path / "live", QLOOP_SECRET_KEY=settings.SECRET_KEY).exit_code == 0
