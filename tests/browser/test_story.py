import json

from playwright.sync_api import expect

from tests.formats.files import card, picture
from tests.stand_ins.model import calls, finalizes, says

ENTRIES = [
    {"keys": ["ferry"], "comment": "The ferry", "content": "The ferry leaks."},
    {"keys": ["crypt"], "comment": "The crypt", "content": "Its toll is one silver tooth."},
]


def cite(request):
    (entry,) = json.loads(request.results[0])["data"]["entries"]
    return calls("note_add", text="The toll is unpaid.") + finalizes(f"{entry['title']}: {entry['preview']}")


def test_a_dropped_card_leads_to_a_reply_shaped_by_lore_that_was_not_activated(api, signed_in, assert_accessible):
    model, connection = api.connect(calls("lorebook_search", query="toll"), cite, finalizes("No toll today."))
    model.plain = lambda request: says(f"Mira whispers. {request.texts()[-1]}")
    api.patch("/team", default_connection=connection)
    png = picture(chara=card(first_mes="All aboard.", character_book={"entries": ENTRIES}))
    page = signed_in(api)
    page.goto("/library")
    page.set_input_files("#drop input[type=file]", {"name": "mira.png", "mimeType": "image/png", "buffer": png})
    page.get_by_role("button", name="Start chat").first.click()
    page.fill("#box", "What does the ferry cost?")
    page.press("#box", "Enter")

    said = ["All aboard.", "What does the ferry cost?", "Mira whispers. The crypt: Its toll is one silver tooth."]
    expect(page.locator(".message .prose")).to_have_text(said, timeout=15_000)
    prompt = model.plain_requests[0].texts()[0]
    assert ("The ferry leaks." in prompt, "silver tooth" in prompt) == (True, False)
    expect(page.locator("#trace-tab")).to_contain_text("The ferry")
    expect(page.locator(".message img.avatar").first).to_have_js_property("naturalWidth", 3)

    reply = page.locator("#messages .prose").last
    page.get_by_role("button", name="Research again").click()
    expect(reply).to_have_text("Mira whispers. No toll today.")
    page.get_by_role("button", name="Previous alternative").last.click()
    expect(reply).to_have_text(said[-1])
    model.plain = says("She holds out her hand.")
    page.get_by_role("button", name="Continue").click()
    expect(reply).to_have_text(f"{said[-1]} She holds out her hand.")
    assert len(model.requests) == 3

    page.get_by_role("tab", name="Notes").click()
    page.get_by_role("button", name="Edit this note").click()
    page.get_by_role("textbox", name="Note", exact=True).fill("The toll is paid.")
    page.locator("#notes").get_by_role("button", name="Save").click()
    expect(page.locator("#notes .lines")).to_have_text("The toll is paid.")

    page.goto(f"{page.url}/memory")
    nodes = {"n_1": {"title": "Storm"}, "n_2": {"title": "Wreck"}}
    graph = json.dumps({"nodes": nodes, "edges": [{"from": "n_1", "to": "n_2", "type": "caused"}]}).encode()
    page.set_input_files("input[type=file]", {"name": "graph.json", "mimeType": "application/json", "buffer": graph})
    page.locator(".graph a", has_text="Storm").locator("circle").click()
    expect(page.locator("main .list")).to_contain_text("Wreck caused")
    assert_accessible(page)
