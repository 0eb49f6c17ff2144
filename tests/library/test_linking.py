import json
from itertools import permutations

import pytest

from tests.formats.files import card
from tests.library.doors import book, send, upload
from tests.stand_ins.model import fails


def chat_file(**metadata):
    return "\n".join(map(json.dumps, [{"chat_metadata": metadata}, {"name": "Mira", "mes": "Hello."}])).encode()


def test_files_that_name_one_another_are_linked_in_any_order(api):
    files = {
        "chat": chat_file(world_info="Harbour"),
        "card": card(extensions={"world": "Harbour"}),
        "book": book({"key": ["quay"]}, name="Harbour"),
    }
    for order in permutations(files):
        member = api.stranger()
        made = {name: upload(member, files[name]) for name in order}
        chat, books = member.get(f"/chats/{made['chat']['id']}"), [made["book"]["id"]]
        assert (chat["character"], chat["lorebooks"]) == (made["card"]["id"], books), order
        assert member.get(f"/characters/{made['card']['id']}")["lorebooks"] == books, order
        assert bool(made["card"]["warnings"]) == (order.index("card") < order.index("book"))


def test_a_card_takes_neither_a_shared_chat_nor_a_colleagues(api):
    colleague = api.colleague()
    shared, theirs = upload(api, chat_file())["id"], upload(colleague, chat_file())["id"]
    api.patch(f"/chats/{shared}", shared=True)
    upload(api, card())
    assert api.get(f"/chats/{shared}")["character"] is colleague.get(f"/chats/{theirs}")["character"] is None


@pytest.mark.parametrize("field", ["authors_note", "description"])
def test_a_text_too_long_to_be_listed_or_edited_is_refused(api, field):
    file = chat_file(note_prompt="a" * 20_001) if field == "authors_note" else book(description="a" * 100_001)
    assert send(api, file).json()["error"]["message"].startswith(f"{field}: Use at most")
    assert api.items("/chats") == api.items("/lorebooks") == []


def test_qloops_own_notices_are_exported_hidden(api):
    chat = api.chat(fails(400))
    chat.ask()
    again = upload(api, api.ok("GET", f"{chat.path}/export").content)
    assert [each["hidden"] for each in api.items(f"/chats/{again['id']}/messages")] == [False, True]
