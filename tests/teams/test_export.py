import io
import json
import zipfile

from django.apps import apps

from loops.models import Connection, Token
from loops.teams.export import readable
from tests.stand_ins.model import calls, finalizes


def files_of(answer):
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def rows(files, table):
    return [json.loads(line) for line in files[f"data/{table}.jsonl"].split("\n")[:-1]]


def test_an_export_has_the_teams_work_and_its_chats_import_again(api):
    chat = api.chat(calls("note_add", text="a note"), finalizes("緑です。"))
    task = chat.loop("1h check the deploy")
    run = api.turn(task)
    files = files_of(api.ok("GET", "/team/export"))
    assert [each["prompt"] for each in rows(files, "task")] == ["check the deploy"]
    assert [each["text"] for each in rows(files, "note")] == ["a note"]
    assert [each["type"] for each in rows(files, "event")] == [each["type"] for each in api.events(run["id"])]
    assert len(rows(files, "charge")) == 2
    assert rows(files, "user") == [{"id": api.actor.user.pk, "username": api.actor.user.username}]

    (portable,) = (text for name, text in files.items() if name.startswith("chats/"))
    copy = api.ok("POST", "/imports?name=chat.jsonl", content=portable.encode()).json()
    assert api.items(f"/chats/{copy['id']}/messages")[-1]["text"] == "緑です。"


def test_an_export_has_no_secret_no_private_chat_and_nothing_of_another_team(api):
    chat = api.chat(connection={"api_key": "sk-very-secret"})
    chat.ask("I pasted sk-very-secret by mistake")
    api.colleague("owner").chat(calls("note_add", text="diary note"), finalizes("diary reply")).ask("diary question")
    api.stranger().chat(finalizes("foreign reply"), system_prompt="foreign prompt").ask("foreign question")
    files = files_of(api.ok("GET", "/team/export"))
    everything = repr(files)
    assert "I pasted [secret] by mistake" in everything
    stored = [
        Connection.objects.exclude(sealed_api_key="").get().sealed_api_key,
        *Token.objects.values_list("digest", flat=True),
    ]
    hidden = (
        "sk-very-secret",
        "diary",
        "foreign reply",
        "foreign prompt",
        "foreign question",
        api.actor.user.password,
        *stored,
    )
    assert [text for text in hidden if text in everything] == []


def test_only_an_owner_exports_and_the_audit_log_says_so(api, pages):
    editor = api.colleague()
    assert (
        editor.request("GET", "/team/export").status_code == pages(editor).post("/settings/export").status_code == 403
    )
    assert "Download the export" in pages(api).get("/settings/export").text
    assert "Exported the team's data." in files_of(pages(api).post("/settings/export"))["data/auditentry.jsonl"]


def test_no_table_is_forgotten(api):
    ours = [
        model for model in apps.get_models(include_auto_created=True) if model._meta.app_label in ("loops", "studio")
    ]
    left_out = {model.__name__ for model in ours if readable(api.actor, model) is None}
    assert left_out == {"Token", "User_groups", "User_user_permissions"}
