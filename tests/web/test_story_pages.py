from loops.db import writing
from loops.memory.graph import add_links, add_nodes
from loops.models import MemoryNode
from loops.web.story.picture import MAX_NODES
from tests.formats.files import card, encode
from tests.stand_ins.model import calls, fails, finalizes


def test_a_memory_is_written_linked_and_deleted_through_its_pages(api, pages):
    site, path = pages(api), f"{api.chat().path}/memory"
    assert "Nothing is remembered yet" in site.get(path).text
    well, oath = (
        site.post(f"{path}/new", data={"title": each, "type": "event"}).headers["location"]
        for each in ("<Well>", "Oath")
    )
    refused = site.post(oath, data={"title": "", "text": "What I typed.", "type": "event"})
    assert (refused.status_code, "What I typed." in refused.text) == (422, True)
    assert "No memory in this chat has" in site.post(f"{oath}/links", data={"link-target": "Moon"}).text
    site.post(f"{oath}/links", data={"link-target": "<well>", "link-type": "sworn at"})
    site.post(oath, data={"title": "Oath", "type": "event", "pinned": "on"})
    shown = site.get(path).text
    assert ("<title>sworn at</title>" in shown, "&lt;Well&gt;" in shown, "<Well>" in shown) == (True, True, False)
    assert "&lt;Well&gt;" not in site.get(path, params={"only": "pinned"}).text
    site.post(f"{well}/links/{oath.rpartition('/')[2]}/delete")
    assert "No links yet" in site.get(oath).text
    site.post(f"{well}/delete")
    assert [each["title"] for each in api.items(path)] == ["Oath"]
    site.post(f"{path}/clear")
    assert api.items(path) == []


def test_a_large_graph_is_drawn_a_page_at_a_time(api, pages):
    chat, nodes = api.chat(), [MemoryNode(title=f"Node {number}") for number in range(100)]
    with writing():
        add_nodes(chat.id, nodes)
        add_links((nodes[0].pk, node.pk, "related") for node in nodes)
    for path in ("memory", f"memory/{nodes[0].pk}"):
        assert pages(api).get(f"{chat.path}/{path}").text.count('<circle class="tone-') == MAX_NODES


def test_the_page_imports_and_exports_a_graph_and_says_where_another_file_went(api, pages):
    site, path = pages(api), f"{api.chat().path}/memory"
    site.post(f"{path}/import", files={"file": encode(card())})
    assert "is not a memory graph" in site.get(path).text
    site.post(f"{path}/import", files={"file": encode({"nodes": {"n_1": {"title": "Storm"}}, "edges": []})})
    assert site.get(f"{path}/export").json()["nodes"]["n_1"]["title"] == "Storm"


def test_extraction_is_switched_on_there_and_shows_why_it_failed(api, pages):
    chat, site = api.chat(finalizes(), fails(400, "No such thing.")), pages(api)
    chat.ask()
    path = f"{chat.path}/memory"
    assert site.post(f"{path}/extraction", data={"extract_every": 5000}).status_code == 422
    site.post(f"{path}/extraction", data={"extract_every": 10})
    site.post(f"{path}/extract")
    api.wait(api.items("/runs")[0]["id"])
    assert "No such thing." in site.get(path).text


def test_the_notes_panel_edits_and_deletes_and_a_viewer_only_reads(api, pages):
    chat, site = api.chat(calls("note_add", text="<b>old</b>") + finalizes()), pages(api)
    chat.ask()
    api.patch(chat.path, shared=True)
    note, viewer = f"{chat.path}/notes/{api.items(f'{chat.path}/notes')[0]['id']}", pages(api.colleague("viewer"))
    read = viewer.get(f"{chat.path}/notes").text
    assert ("&lt;b&gt;old" in read, "<button" in read, viewer.post(f"{note}/delete").status_code) == (True, False, 403)
    assert "New memory" not in viewer.get(f"{chat.path}/memory").text
    refused = site.post(note, data={"text": "x" * 1025})
    assert (refused.status_code, "x" * 1025 in refused.text) == (422, True)
    assert "edited" in site.post(note, data={"text": "edited"}).text
    assert "No notes yet" in site.post(f"{note}/delete").text
