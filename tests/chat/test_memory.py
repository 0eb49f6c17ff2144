import pytest

from tests.stand_ins.model import calls, finalizes

GRAPH = {
    "nodeSeq": 9,
    "theme": "kept",
    "nodes": {
        "n_1": {"type": "event", "title": "Storm", "fields": {"summary": "The mast broke."}, "seqTo": 1},
        "n_9": {"type": "character_sheet", "title": "Mira", "fields": {"age": 30}, "seqTo": 7, "parentId": "n_1"},
    },
    "edges": [{"from": "n_9", "to": "n_1", "type": "saw"}],
}


def test_a_node_is_written_changed_in_part_found_and_deleted(api):
    path = f"{api.chat().path}/memory"
    well = api.post(path, title="Well", text="Dry.")
    oath = api.post(path, title=" The\noath ", text="By ÉCLAIR.", links=[well["id"]])
    assert api.patch(f"{path}/{oath['id']}", pinned=True) == oath | {"pinned": True}
    assert [each["title"] for each in api.items(path, q="éclair")] == ["The oath"]
    api.ok("DELETE", f"{path}/{well['id']}")
    assert [each["links"] for each in api.items(path)] == [[]]


def test_a_bad_node_is_refused_whole(api):
    path, foreign = f"{api.chat().path}/memory", api.post(f"{api.chat().path}/memory", title="Elsewhere")["id"]
    for body in ({"title": " "}, {"title": "x" * 201}, {"title": "A", "links": [foreign]}):
        assert api.request("POST", path, json=body).status_code == 422
    assert api.items(path) == []
    assert api.request("GET", f"{path}/{foreign}").status_code == 404


@pytest.mark.parametrize(("who", "status"), [("viewer", 403), ("stranger", 404)])
def test_only_the_teams_editors_change_memory_and_notes(api, who, status):
    chat = api.chat(calls("note_add", text="kept") + finalizes())
    chat.ask()
    api.patch(chat.path, shared=True, extract_every=50)
    node = f"memory/{api.post(f'{chat.path}/memory', title='Well')['id']}"
    note = f"notes/{api.items(f'{chat.path}/notes')[0]['id']}"
    other = api.colleague("viewer") if who == "viewer" else api.stranger()
    attempts = [("POST", "memory", {"title": "x"}), ("POST", "memory/extract", {})]
    attempts += [(method, path, {"text": "x"}) for method in ("PATCH", "DELETE") for path in (node, note)]
    assert {other.request(how, f"{chat.path}/{path}", json=body).status_code for how, path, body in attempts} == {
        status
    }


def test_a_note_is_edited_within_its_limit_and_deleted(api):
    chat = api.chat(calls("note_add", text="one") + calls("note_add", text="two") + finalizes())
    chat.ask()
    one, two = (f"{chat.path}/notes/{each['id']}" for each in api.items(f"{chat.path}/notes"))
    assert {api.request("PATCH", one, json={"text": text}).status_code for text in (" ", "猫" * 342, "two")} == {422}
    assert api.patch(one, text="edited")["floor"] == 1
    api.ok("DELETE", two)
    assert chat.notes() == ["edited"]


def test_an_imported_graph_follows_its_replies_and_survives_export(api, bring):
    chat = api.chat()
    chat.ask()
    bring(GRAPH, chat=chat.id)
    bring(GRAPH, chat=chat.id)
    api.post(f"{chat.path}/memory", title="Own", text="By hand.")
    nodes = api.items(f"{chat.path}/memory")
    assert [(each["title"], each["floor"]) for each in nodes] == [("Own", None), ("Mira", None), ("Storm", 1)]
    exported = api.get(f"{chat.path}/memory/export")
    assert (exported["edges"], exported["theme"], len(exported["nodes"])) == (GRAPH["edges"], "kept", 3)
    assert all(node.items() <= exported["nodes"][key].items() for key, node in GRAPH["nodes"].items())
    api.ok("DELETE", f"{chat.path}/messages/1")
    assert api.get(f"{chat.path}/memory/export")["edges"] == []
