import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loops.errors import Refusal, TooLarge
from loops.formats.card import write_card_json
from loops.formats.chat import write_chat
from loops.formats.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_VALUES
from loops.formats.lorebook import write_lorebook
from loops.formats.memory import write_memory_graph
from loops.formats.profile import write_profile
from loops.formats.read import read_file
from loops.text import clean
from tests.formats.files import archive, card, encode, jsonl, picture, read

ENTRY = {"uid": 1, "key": ["灯台"], "content": "Lamp", "position": 4, "role": 1, "extensions": {"depth": 2}}
LOOP = {"mode": "loop", "max_rounds": 3, "tools": {"note": {"add": True}, "custom": {}}, "capsule_inject": {"depth": 1}}
LATER = {"presetLibraries": {"loop": {"a": LOOP}}, "activePresetIds": {"loop": "a"}, "override": {"mode": "loop"}}
DOCUMENTS = {
    "lorebook": {"name": "Coast", "entries": {"1": ENTRY}},
    "character": card(tags=["é"], character_book={"entries": [ENTRY]}, extensions={"orchestrator": LATER}),
    "profile": {"format": "luker_orchestrator_profile_v4", "mode": "loop", "profile": LOOP | {"qloop": {"tools": {}}}},
    "memory": {"nodes": {"n_1": {"title": "井戸", "seqTo": 1, "fields": {"state": "dry"}}}, "edges": [{"from": "n_1"}]},
    "chat": [
        {"user_name": "Ann", "chat_metadata": {"timedWorldInfo": {}}},
        {"name": "Mira", "mes": "Привет", "send_date": 1, "swipes": ["a"], "swipe_id": 0, "extra": {"type": "x"}},
    ],
}
WRITERS = {
    "lorebook": write_lorebook,
    "character": write_card_json,
    "profile": write_profile,
    "memory": write_memory_graph,
    "chat": lambda chat: b"".join(write_chat(chat.messages, header=chat.header)),
}
RESAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows line ends": lambda text: text.replace("\n", "\r\n").encode(),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n") + "\n\n").encode(),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_reads_the_same_whatever_its_name(kind, how):
    document = DOCUMENTS[kind]
    text = jsonl(*document).decode() if kind == "chat" else json.dumps(document, indent=2, ensure_ascii=False)
    value = read_file(RESAVED[how](text), "C:\\Downloads\\upload.png")
    assert (value.kind, value) == (kind, read(document))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"A shopping list", "not a chat"),
        (b'{"name": "left-pad", "description": "Pads."}', "not a chat"),
        (b'```json\n{"entries": {}}\n```', "Line 1 is a comment or a Markdown fence"),
        (b'{\n\n "entries": {\n  "0": oops\n }\n}', "Line 4 is not valid JSON"),
        (b'{"entries": {}, "weight": NaN}', "Line 1 is not valid JSON"),
        ('{"entries": {}, "name": "café"}'.encode("cp1252"), "not UTF-8"),
        (b'{"lorebookVersion": 5, "entries": []}', "NovelAI"),
        (b'{"kind": "memory", "entries": []}', "Agnai"),
        (b'{"type": "risu", "data": []}', "Risu"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(Refusal, match=cause):
        read_file(data, "file.json")


def nested(levels):
    return b'{"entries": {}, "x": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


def test_nesting_is_read_up_to_its_limit_and_no_further():
    assert b'"x"' in write_lorebook(read_file(nested(MAX_NESTING), "deep.json"))
    for levels in (MAX_NESTING + 1, 100_000):
        with pytest.raises(TooLarge, match="nested"):
            read_file(nested(levels), "deep.json")


def test_too_many_bytes_or_values_are_refused():
    with pytest.raises(TooLarge, match="100 MB"):
        read_file(bytes(MAX_FILE_BYTES + 1), "big.json")
    with pytest.raises(TooLarge, match="values"):
        read_file(b"[" + b"0," * MAX_VALUES + b"0]", "many.json")


@given(st.text(st.sampled_from(["\0", "\ud83d", "😀", "\\", "u", "0", "d", "8", '"', "\u2028", "猫"])))
def test_every_string_comes_out_clean(text):
    [message] = read_file(json.dumps({"mes": text, "x" + text: [text]}).encode(), "chat.jsonl").messages
    assert (message.text, message.foreign) == (clean(text), {clean("x" + text): [clean(text)]})


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_any_value_in_any_field_is_refused_or_survives_export(kind):
    document = json.loads(encode(DOCUMENTS[kind]))
    for parent, key in list(places(document)):
        before = parent[key]
        for odd in (None, True, False, -1, 2.5, 10**30, "", "²", [], [[1]], {}, {"loop": []}, {"a": None}):
            parent[key] = odd
            try:
                value = read(document)
            except Refusal:
                continue
            assert read_file(WRITERS[value.kind](value), "again").count == value.count
        parent[key] = before


ICON = {"type": "icon", "name": "main", "uri": "embeded://a.jpg"}
BINARIES = [picture(chara=card()), archive({"card.json": encode(card(assets=[ICON])), "a.jpg": picture("JPEG")})]


@settings(max_examples=400)
@given(st.sampled_from(BINARIES), st.integers(0, 2000), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_bytes_are_refused_or_read_rightly(data, at, inserted, removed):
    at %= len(data)
    with contextlib.suppress(Refusal):
        assert read_file(data[:at] + inserted + data[at + removed :], "damaged").name == "Mira"
