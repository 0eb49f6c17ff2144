import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.formats.lore_entry import LoreEntry as Entry
from loops.models import LoreEntry
from loops.web.declared import WordsField
from loops.web.library.forms import EntryForm
from tests.formats.files import card, picture
from tests.library.doors import book, edit, form_in, upload
from tests.live import Chat
from tests.stand_ins.model import finalizes


def entry_path(made):
    return f"/lorebooks/{made['id']}/entries/{LoreEntry.objects.earliest('pk').pk}"


def test_an_edited_entry_reaches_the_next_turn(api, pages):
    made, chat = upload(api, book({"key": ["mill"], "content": "It turns."})), api.chat(then=finalizes("Yes."))
    api.patch(f"/lorebooks/{made['id']}", everywhere=True)
    chat.ask("To the mill.")
    assert "It turns." in chat.model.requests[-1].text
    assert edit(pages(api), entry_path(made), "keys", content="It burned.").status_code == 302
    chat.ask("The mill again.")
    assert "It burned." in chat.model.requests[-1].text


def test_saving_an_entry_changes_only_what_was_typed(api, pages):
    odd = {"key": ["Smith, John", "/a{1,2}/"], "content": "\nx", "order": 1.5, "caseSensitive": False, "own": 1}
    made = upload(api, book(odd | {"characterFilter": {"names": ["Mira"], "own": 2}, "triggers": ["quiet"]}))
    path = f"/lorebooks/{made['id']}/export"
    before = api.get(path)["entries"]["0"]
    assert edit(pages(api), entry_path(made), "keys", sticky="3", whole_words="False").status_code == 302
    assert api.get(path)["entries"]["0"] == before | {"sticky": 3, "matchWholeWords": False}


def test_the_editor_has_every_setting_of_an_entry():
    hidden = {"uid", "extensions", "foreign", "character_filter"}
    assert set(EntryForm(Entry(), None, None).fields) >= set(Entry.model_fields) - hidden


def test_a_wrong_or_stale_entry_comes_back_with_what_was_typed(api, pages):
    client, made = pages(api), upload(api, book({"key": ["a"], "content": "old"}))
    path = entry_path(made)
    mine = form_in(client.get(path), "keys") | {"content": "mine"}
    edit(client, path, "keys", content="theirs")
    wrong = client.post(path, data=mine | {"probability": "101"})
    stale = client.post(path, data=form_in(wrong, "keys") | {"probability": "50"})
    assert (wrong.status_code, stale.status_code, "Someone changed" in stale.text) == (422, 422, True)
    assert api.items(f"/lorebooks/{made['id']}/entries")[0]["content"] == "theirs"
    client.post(path, data=form_in(stale, "keys"))
    assert api.items(f"/lorebooks/{made['id']}/entries")[0]["content"] == "mine"


def test_entries_are_added_paged_searched_and_deleted(api, pages):
    client, made = pages(api), upload(api, book(*({"key": [f"key{n}"], "content": f"fact-{n}."} for n in range(60))))
    path = f"/lorebooks/{made['id']}"
    edit(client, f"{path}/entries/new", "keys", keys="東京，/(?=x)/", content="МОСКВА")
    assert "matched as plain text" in client.get(path).text
    (added,) = api.items(f"{path}/entries", q="москва")
    assert (added["uid"], added["keys"]) == (60, ["東京", "/(?=x)/"])
    assert ["fact-55." in client.get(path + query).text for query in ("", "?page=2", "?q=KEY55")] == [False, True, True]
    client.post(f"{entry_path(made)}/delete")
    assert api.get(path)["count"] == 60


@given(st.lists(st.text("ab ,、猫", min_size=1).map(str.strip).filter(bool)))
def test_any_list_of_words_survives_its_field(words):
    field = WordsField(required=False)
    assert field.clean(field.prepare_value(words)) == words


def test_a_written_character_greets_and_exports(api, pages):
    client = pages(api)
    assert edit(client, "/characters/new", "greetings", name=" ").status_code == 422
    path = edit(client, "/characters/new", "greetings", name="Oda", greetings=["", "Hail.", "Ho."]).headers["location"]
    edit(client, path, "greetings", tags="smith, old")
    data = json.loads(client.get(f"{path}/export").content)["data"]
    assert (data["first_mes"], data["alternate_greetings"], data["tags"]) == ("Hail.", ["Ho."], ["smith", "old"])
    assert Chat(api, api.post("/chats", character=api.get(path)["id"])["id"]).texts() == ["Hail."]


def test_an_avatar_is_served_as_fresh_pixels(api, pages):
    client, path = pages(api), f"/characters/{upload(api, card())['id']}/avatar"
    assert client.post(f"{path}/import", files={"picture": ("a.png", b"<svg></svg>")}).status_code == 422
    client.post(f"{path}/import", files={"picture": ("a.png", picture(comment="x") + b"<b>tail</b>")})
    answer = client.get(path)
    assert (answer.headers["content-type"], answer.content[8:12]) == ("image/webp", b"WEBP")
    assert [mark in answer.content for mark in (b"comment", b"tail")] == [False, False]
    assert client.get(path, headers={"If-None-Match": answer.headers["etag"]}).status_code == 304


def test_an_override_that_is_off_stays_off_until_it_is_switched_on(api, pages):
    loop = {"enabled": False, "max_rounds": 3}
    path = f"/characters/{upload(api, card(extensions={'orchestrator': {'override': {'loop': loop}}}))['id']}"

    def in_card():
        return api.get(f"{path}/export")["data"]["extensions"].get("orchestrator", {}).get("override", {}).get("loop")

    assert (api.get(path)["override"], in_card()["enabled"]) == (None, False)
    pages(api).post(f"{path}/override", data={"switch_on": 1})
    assert (api.get(f"/profiles/{api.get(path)['override']}")["max_rounds"], in_card()["enabled"]) == (3, True)
    api.ok("DELETE", f"{path}/override")
    assert (api.get(path)["override"], in_card()) == (None, None)


@pytest.mark.parametrize("shared", [False, True])
def test_a_deleted_character_takes_its_book_unless_another_uses_it(api, pages, shared):
    mira = api.get(f"/characters/{upload(api, card(character_book={'entries': [{'content': 'x'}]}))['id']}")
    if shared:
        pages(api).post(f"/characters/{upload(api, card())['id']}/lorebooks", data={"book": mira["book"]})
    api.ok("DELETE", f"/characters/{mira['id']}")
    assert len(api.items("/lorebooks")) == LoreEntry.objects.count() == shared


def test_the_shelf_finds_names_in_any_case_and_script(api, pages):
    for name in ("Élodie", "Mira"):
        upload(api, card(name=name))
    found = pages(api).get("/library", params={"q": "éLO"}).text
    assert ("Élodie" in found, "Mira" in found) == (True, False)
