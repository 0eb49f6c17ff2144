import json

import pytest

from loops.chat import floors
from loops.db import writing
from loops.tools.previews import preview
from tests.stand_ins.model import calls, finalizes


def fill(chat, texts):
    with writing():
        held = floors.locked(chat.id)
        for number, text in enumerate(texts):
            floors.add(held, ("user", "assistant")[number % 2], text)


def results(chat, *steps):
    chat.model.add(sum(steps[1:], steps[0]), finalizes("Done."))
    assert chat.ask("Next.")["status"] == "completed"
    return [json.loads(text) for text in chat.model.requests[-1].results]


def test_ranges_count_from_either_end_and_are_clamped(api):
    chat = api.chat()
    fill(chat, [f"line {number}" for number in range(60)])  # the question is floor 60
    ranges = [(2, 4), (-2, -1), (59, 999), (-999, 0), (70, 80), (4, 2), (0, 50)]
    found = results(chat, *(calls("chat_read_range", start=start, end=end) for start, end in ranges))
    assert [[floor["floor"] for floor in each["data"]] for each in found[:5]] == [
        [2, 3, 4],
        [59, 60],
        [59, 60],
        [0],
        [],
    ]
    assert found[0]["data"][0] == {"floor": 2, "role": "user", "content": "line 2"}
    assert [each["code"] for each in found[5:]] == ["CHAT_RANGE_INVALID", "CHAT_RANGE_TOO_LARGE"]


def test_search_ignores_case_and_width_and_takes_wildcards_literally(api):
    chat = api.chat()
    fill(chat, ["STRASSE", "Ｒｏｏｍ ７", "猫が寝る", "100% sure", "a_b", "axb"])
    found = results(chat, *(calls("chat_search", query=query) for query in ["straße", "room 7", "猫", "%", "a_b"]))
    assert [[hit["floor"] for hit in each["data"]] for each in found] == [[0], [1], [2], [3], [4]]


@pytest.mark.parametrize("filler", ["x", "ß", "㍿", "e\u0301"])
def test_a_preview_holds_the_match_however_folding_changes_lengths(filler):
    assert "NEEDLE" in preview(filler * 2000 + "NEEDLE" + filler * 2000, "needle")


def test_the_first_request_has_a_bounded_tail(api):
    chat = api.chat()
    fill(chat, [f"line {number}" for number in range(30)])
    chat.ask("Short.")
    assert [message["content"] for message in chat.model.requests[0].messages[1:-1]] == [
        f"line {n}" for n in range(10, 30)
    ]
    fill(chat, ["start " + "word " * 9000 + "end"])
    chat.ask("Long.")
    _, cut, _ = chat.model.requests[1].messages
    assert cut["content"].endswith("end")
    assert len(cut["content"]) <= 4 * 4000 + 1


def test_notes_are_limited_in_size_and_number_and_refreshed_by_writing_them_again(api):
    chat, texts = api.chat(), [f"fact {number}" for number in range(51)]
    assert results(chat, calls("note_add", text="猫" * 342))[0]["code"] == "NOTE_TOO_LONG"
    results(chat, *(calls("note_add", text=text) for text in texts[:50]))
    results(chat, calls("note_add", text=texts[0]), calls("note_add", text=texts[50]))
    assert chat.notes() == [texts[0], *texts[2:]]


def test_a_visit_gives_text_and_names_a_failure(api, web, monkeypatch):
    good, gone = web.page("<h1>Ferry</h1><p>It leaves at nine.</p>"), web.page("Gone for good", status=410)
    seen, missing, odd = results(
        api.chat(), *(calls("search_visit", url=url) for url in (good.url, gone.url, "file:///x"))
    )
    assert "It leaves at nine." in seen["data"]["text"]
    assert "HTTP 410" in missing["error"]
    assert odd["code"] == "SEARCH_URL_INVALID"


def test_a_visit_to_an_unlisted_private_address_says_how_to_allow_it(api, web, models, monkeypatch):
    chat, page = api.chat(), web.page("Staff only")
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", models.address)
    assert "QLOOP_ALLOW_PRIVATE" in results(chat, calls("search_visit", url=page.url))[0]["error"]
    assert page.requests == []


def test_a_page_that_echoes_a_key_does_not_put_it_in_the_trace(api, web):
    chat = api.chat(
        calls("search_visit", url=web.page({"key": "sk-very-secret"}).url), connection={"api_key": "sk-very-secret"}
    )
    events = api.events(chat.ask()["id"])
    assert "tool_error" not in [event["type"] for event in events]
    assert "sk-very-secret" not in str(events)
