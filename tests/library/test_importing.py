import io
import json
from datetime import timedelta

from django.utils import timezone
from PIL import Image

from loops.library import batches
from loops.models import Character, Chat, Lorebook, LoreEntry, Message
from loops.profiles.settings import STORY_PROMPT
from tests.formats.files import card, encode, jsonl, picture
from tests.library.doors import GRAPH, book, send, upload

MILL = {"key": ["mill"], "content": "The wheel is broken."}


def exported(api, kind, pk, **query):
    return api.ok("GET", f"/{kind}/{pk}/export", params=query).content


def test_a_chat_of_several_batches_comes_back_line_for_line(api):
    header = {"user_name": "Ann", "character_name": "Mira", "chat_metadata": {"note_prompt": "Rain.", "note_depth": 1}}
    lines = [
        {"name": "Ann", "is_user": True, "is_system": n == 7, "mes": f"第{n}", "send_date": 1709647620000, "own": [n]}
        for n in range(batches.BATCH_ROWS + 1)
    ]
    lines.append(
        {"name": "Mira", "is_user": False, "is_system": False, "mes": "b", "swipes": ["a", "b"], "swipe_id": 1}
    )
    chat = upload(api, jsonl(header, *lines))
    head, *again = map(json.loads, exported(api, "chats", chat["id"]).splitlines())
    assert (chat["count"], again, head["chat_metadata"]) == (len(lines), lines, header["chat_metadata"])
    assert api.get(f"/chats/{chat['id']}")["authors_note_depth"] == 1


def test_an_imported_chat_is_private_and_finds_its_one_namesake(api):
    file = jsonl({"character_name": "Mira"}, {"mes": "Hello."})
    upload(api.stranger(), card())
    mira = upload(api, card())
    chat = upload(api, file)
    assert api.get(f"/chats/{chat['id']}")["character"] == mira["id"]
    assert api.colleague().request("GET", f"/chats/{chat['id']}/export").status_code == 404
    upload(api, card())
    assert api.get(f"/chats/{upload(api, file)['id']}")["character"] is None


def test_a_card_keeps_its_picture_book_override_and_unknown_fields(api):
    extensions = {"other_app": {"a": 1}, "orchestrator": {"override": {"mode": "loop", "loop": {"max_rounds": 3}}}}
    entries = [{"keys": ["mill"], "content": "Broken.", "extensions": {"colour": "red"}}]
    first = upload(api, picture(chara=card(extensions=extensions, character_book={"entries": entries}, source=["x"])))
    png = exported(api, "characters", first["id"], format="png")
    second = upload(api, png)
    data = json.loads(exported(api, "characters", second["id"]))["data"]
    assert Image.open(io.BytesIO(png)).size == (3, 2)
    assert (data["source"], data["extensions"]["other_app"]) == (["x"], {"a": 1})
    assert data["character_book"]["entries"][0]["extensions"]["colour"] == "red"
    assert api.get(f"/profiles/{api.get('/characters/' + str(second['id']))['override']}")["max_rounds"] == 3


def test_a_file_cannot_widen_a_profile_or_bind_by_id(api):
    _model, connection = api.connect()
    tools = {"deploy": {"restart": True}, "memory": {"add": True}, "chat": {"search": False}}
    loop = {"mode": "loop", "tools": tools, "connection": connection, "allowed": ["deploy.restart"]}
    made = upload(api, loop | {"apiPresetName": "Elsewhere", "qloop": loop})
    profile = api.get(f"/profiles/{made['id']}")
    assert (profile["connection"], profile["allowed"]) == (None, [])
    assert sum(on for verbs in profile["tools"].values() for on in verbs.values()) == 9
    assert [any(name in each for each in made["warnings"]) for name in ("deploy.restart", "Elsewhere")] == [True] * 2


def test_a_profile_finds_its_connection_and_preset_by_name(api):
    links = {"connection": api.connect()[1], "preset": api.post("/presets", name="Cool")["id"]}
    again = upload(api, exported(api, "profiles", api.post("/profiles", name="Scout", **links)["id"]))
    copy = api.get(f"/profiles/{again['id']}")
    assert (copy["name"], copy["output"], again["warnings"]) == ("Scout 2", "reply", [])
    assert {name: copy[name] for name in links} == links


def test_an_override_with_no_prompt_is_told_to_brief_the_writer(api):
    send(api, card(extensions={"orchestrator": {"override": {"loop": {"max_rounds": 5}}}})).raise_for_status()
    assert Character.objects.get().override.current.settings["system_prompt"] == STORY_PROMPT


def test_a_card_that_fails_after_its_book_was_written_leaves_nothing(api):
    override = {"orchestrator": {"override": {"loop": {"system_prompt": "x" * 100_001}}}}
    answer = send(api, card(extensions=override, character_book={"entries": [MILL]}))
    assert (answer.status_code, "system_prompt" in answer.text) == (422, True)
    assert [model.objects.count() for model in (Character, Lorebook, LoreEntry)] == [0, 0, 0]


def test_what_a_dead_import_left_is_unseen_and_then_swept(api):
    dead, going = (upload(api, jsonl({"mes": "a"}, {"mes": "b"}))["id"] for _ in range(2))
    upload(api, book(MILL))
    long_ago = timezone.now() - timedelta(hours=1)
    Chat.objects.update(published=False)
    Chat.objects.filter(pk=dead).update(updated_at=long_ago)
    Lorebook.objects.update(published=False, updated_at=long_ago)
    assert api.items("/chats") == api.items("/lorebooks") == []
    batches.sweep()
    assert (set(Message.objects.values_list("chat", flat=True)), LoreEntry.objects.count()) == ({going}, 0)


def test_a_memory_graph_needs_a_chat_that_the_importer_can_read(api):
    chat = api.post("/chats")["id"]
    assert send(api, GRAPH).json()["error"]["code"] == "needs_chat"
    assert send(api.colleague(), GRAPH, chat=chat).status_code == 404
    assert upload(api, GRAPH, chat=chat)["count"] == 1
    assert [node["title"] for node in api.items(f"/chats/{chat}/memory")] == ["Flood"]


def test_the_drop_zone_takes_the_good_files_and_explains_the_rest(api, pages):
    files = {"a.json": encode(book(MILL | {"vectorized": True})), "b.jsonl": b'{"mes": "a"}\n{"mes": \n', "c.json": b""}
    answer = pages(api).post("/library/import", files=[("file", each) for each in files.items()])
    assert all(text in answer.text for text in ("vectorized", "b.jsonl was not imported", "Line 2", "is empty"))
    assert ([each["name"] for each in api.items("/lorebooks")], api.items("/chats")) == (["a"], [])


def test_viewers_only_read_and_other_teams_see_nothing(api, pages):
    lore, mira = upload(api, book(MILL))["id"], upload(api, card())["id"]
    entry, profile = LoreEntry.objects.get().pk, api.post("/profiles", name="Scout")["id"]
    subjects = [f"/lorebooks/{lore}", f"/characters/{mira}", f"/profiles/{profile}"]
    read = [*subjects, *(f"{each}/export" for each in subjects), f"/characters/{mira}/avatar"]
    subjects += [f"/presets/{api.post('/presets', name='Cool')['id']}", f"/lorebooks/{lore}/entries/{entry}"]
    viewer, stranger = pages(api.colleague("viewer")), pages(api.stranger())
    for path in {*read, *subjects, f"/profiles/{profile}/versions"}:
        assert (viewer.get(path).status_code, stranger.get(path).status_code) == (200, 404), path
    for path in subjects:
        assert "save-bar" not in viewer.get(path).text
        assert [each.post(f"{path}/delete").status_code for each in (viewer, stranger)] == [403, 404], path
    assert send(api.colleague("viewer"), card()).status_code == 403
