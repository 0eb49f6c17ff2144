import shutil
import sqlite3
import sys
from contextlib import closing

import psycopg
import pytest

from tests.live import Chat
from tests.operations.install import ROOT, Member
from tests.stand_ins.model import calls, finalizes

UNDO_A_MIGRATION = (ROOT / "manage.py", "migrate", "sessions", "zero")


def lived_in(install, models):
    """A running install with a key, a note and a task that has run once."""
    api = install.member(models)
    server = install.serve()
    chat = api.chat(calls("note_add", text="kept"), finalizes("Before 前."), connection={"api_key": "sk-kept-key"})
    task = chat.loop("1h check --max-turns 5")
    return server, chat, task, api.turn(task)


def assert_goes_on(install, chat, task, run):
    api = Member(install, chat.api.models, chat.api.token)
    copy = Chat(api, chat.id)
    assert (copy.texts("assistant"), copy.notes()) == (["Before 前."], ["kept"])
    assert api.get(f"/runs/{run['id']}") == run
    assert api.events(run["id"])[-1]["type"] == "run_finished"
    assert api.task(task)["next_fire_at"] == task["next_fire_at"]
    after = api.fire(task)
    assert (after["status"], api.task(task)["turns_used"]) == ("completed", 2)
    assert chat.model.requests[-1].headers["authorization"] == "Bearer sk-kept-key"
    return after


def test_a_live_install_is_restored_with_its_secrets(install, new_install, models, tmp_path):
    _, chat, task, run = lived_in(install, models)
    install.does("backup", tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0
    assert "Another qloop server" in install.refuses("restore", tmp_path / "copy")
    other = new_install()
    other.does("restore", tmp_path / "copy")
    other.serve()
    assert_goes_on(other, chat, task, run)


def test_an_install_moves_to_postgresql_with_one_command(install, scaled, models):
    server, chat, task, run = lived_in(install, models)
    gone = chat.api.chat()
    deleted_run = gone.ask()["id"]
    chat.api.ok("DELETE", gone.path)
    target = {"DATABASE_URL": scaled.env["DATABASE_URL"]}
    assert "Stop it first" in install.refuses("move-to-postgres", **target)
    server.terminate()
    server.wait()
    assert "does not open" in install.refuses("move-to-postgres", **target, QLOOP_SECRET_KEY="another")
    assert "QLOOP_SECRET_KEY" in install.does("move-to-postgres", **target)
    assert "already has" in install.refuses("move-to-postgres", **target)

    scaled.serve(QLOOP_SECRET_KEY=(install.data / "secret.key").read_text())
    assert assert_goes_on(scaled, chat, task, run)["id"] > deleted_run


def test_a_migration_is_preceded_by_a_copy_that_restores(install, new_install, models):
    token = install.member(models).token
    install.does(*UNDO_A_MIGRATION, program=sys.executable, QLOOP_MIGRATION_COPY="false")
    install.serve()
    (copy,) = (install.data / "backups").iterdir()
    other = new_install()
    other.does("restore", copy)
    with closing(sqlite3.connect(other.data / "qloop.sqlite3")) as database:
        assert not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchall()
    other.serve()
    assert Member(other, models, token).get("/team")["name"] == "crew"


def test_postgresql_is_not_migrated_without_a_dump(scaled, postgres):
    scaled.does("token", "--user", "ada", "--team", "crew")
    scaled.does(*UNDO_A_MIGRATION, program=sys.executable, QLOOP_MIGRATION_COPY="false")
    assert "pg_dump is not installed" in scaled.refuses("worker", PATH=str(scaled.folder))
    scaled.serve()
    (dump,) = (scaled.data / "backups").iterdir()
    restored = postgres.new_database()
    scaled.does("--dbname", restored, dump, program=shutil.which("pg_restore"))
    with psycopg.connect(restored) as session:
        assert session.execute("SELECT name FROM loops_team").fetchall() == [("crew",)]


@pytest.mark.parametrize("kind", ["install", "scaled"])
def test_processes_that_start_together_migrate_once(request, kind):
    install = request.getfixturevalue(kind)
    together = [install.spawn("token", "--user", f"user{number}", "--team", f"team{number}") for number in range(3)]
    assert [process.wait(120) for process in together] == [0, 0, 0], install.log


def test_a_database_from_a_newer_version_is_refused(install):
    install.does("token", "--user", "ada", "--team", "crew")
    with closing(sqlite3.connect(install.data / "qloop.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('loops', '0999_later', '2030-01-01')"
        )
    assert "A newer qloop" in install.refuses("serve", "--port", 0)
