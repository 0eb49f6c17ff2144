from playwright.sync_api import expect

from tests.formats.files import card, encode, picture
from tests.library.doors import GRAPH, upload


def drop(page, name, content):
    page.set_input_files("#drop [type=file]", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def test_dropped_files_show_on_the_shelf_and_a_memory_graph_asks_for_its_chat(api, signed_in, assert_accessible):
    page = signed_in(api)
    page.goto("/library")
    drop(page, "Mira.png", picture(chara=card(character_book={"entries": [{"keys": ["cellar"]}]})))
    expect(page.locator("#imported")).to_contain_text("with 1 lorebook entry")
    expect(page.locator(".character img")).to_have_js_property("naturalWidth", 3)
    assert_accessible(page)
    api.post("/chats", title="Harbour")
    drop(page, "graph.json", encode(GRAPH))
    page.get_by_role("button", name="Add to this chat").click()
    expect(page.locator("#imported")).to_contain_text("Added 1 memory")


def test_the_editor_previews_the_capsule_and_gives_a_character_an_override(api, signed_in, assert_accessible):
    mira = f"/characters/{upload(api, card())['id']}"
    page = signed_in(api)
    page.goto(f"/profiles/{api.post('/profiles', name='Scout')['id']}")
    expect(page.locator("#preview")).to_be_hidden()
    page.get_by_label("Output").select_option("capsule")
    page.get_by_label("Position").select_option("before_prompt")
    expect(page.locator("#preview .step").first).to_contain_text("The capsule")
    assert_accessible(page)
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="Save to character override").click()
    page.get_by_role("button", name="Save override").click()
    page.wait_for_url(f"**{mira}")
    assert api.get(f"/profiles/{api.get(mira)['override']}")["capsule_inject"]["position"] == "before_prompt"

    page.get_by_label("Scenario").fill("Not saved yet.")
    page.get_by_role("button", name="Clear override").click()
    page.get_by_role("dialog").get_by_role("button", name="Clear override").click()
    expect(page.get_by_role("button", name="Copy as override")).to_be_visible()
    expect(page.get_by_label("Scenario")).to_have_value("Not saved yet.")
    assert api.get(mira)["override"] is None
