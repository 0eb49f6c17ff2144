import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.formats.chat import Message, write_chat
from loops.formats.read import read_file
from tests.formats.files import jsonl


def chat(*records, zone=UTC):
    return read_file(jsonl(*records), "Harbour night.jsonl", zone)


def test_placeholder_names_come_from_the_messages():
    read = chat(
        {"user_name": "unused", "character_name": "unused", "chat_metadata": {"note_prompt": "Rain."}},
        {"name": "Mira", "mes": "Hello."},
        {"name": "Ann", "is_user": True, "mes": "Hi."},
    )
    assert (read.name, read.user_name, read.character_name, read.count) == ("Harbour night", "Ann", "Mira", 2)
    assert read.author_note == "Rain."


def test_a_chat_may_lack_its_header_or_its_messages():
    assert [each.speaker for each in chat({"name": "A", "mes": "1"}, {"name": "B", "mes": "2"}).messages] == ["A", "B"]
    assert (chat({"chat_metadata": {}}).count, chat({}, {"mes": "1"}).count, chat({"mes": "1"}).count) == (0, 1, 1)


def test_only_is_system_hides_a_floor():
    read = chat(
        {"mes": "a", "extra": {"type": "narrator"}},
        {"mes": "b", "is_system": True},
        {"mes": "c", "is_user": "false", "is_system": "false"},
    )
    expected = [("system", False), ("assistant", True), ("assistant", False)]
    assert [(each.role, each.hidden) for each in read.messages] == expected


@pytest.mark.parametrize(
    ("record", "swipes", "selected"),
    [
        ({"mes": "edited", "swipes": ["a", "b"], "swipe_id": 1}, ["a", "edited"], 1),
        ({"mes": "b", "swipes": ["a", "b"]}, ["a", "b"], 1),
        ({"mes": "c", "swipes": ["a", "b"], "swipe_id": 2}, ["a", "b", "c"], 2),
        ({"mes": {"message": "a"}, "swipes": [{"message": "a"}, {"message": "b"}], "swipe_id": "0"}, ["a", "b"], 0),
    ],
)
def test_the_live_text_is_the_selected_swipe(record, swipes, selected):
    [message] = chat(record).messages
    assert (message.swipes, message.selected) == (swipes, selected)


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        (1709647620000, "14:07:00"),
        ("1709647620000", "14:07:00"),
        (1709647620, "14:07:00"),
        ("2024-03-05T14:07:09.120Z", "14:07:09.120"),
        ("2024-03-05T15:07:09+01:00", "14:07:09"),
        ("2024-03-05T14:07:09", "05:07:09"),
        ("March 5, 2024 2:07pm", "05:07:00"),
        ("March 5, 2024 12:07pm", "03:07:00"),
        ("March 6, 2024 12:07am", "15:07:00"),
        ("2024-03-05@14h07m09s", "14:07:09"),
        ("2024-03-05@14h07m09s120ms", "14:07:09.120"),
        ("2024-3-5 @14h 7m 9s 12ms", "14:07:09.012"),
        ("2024-03-05 @14h 07m 09s", "14:07:09"),
    ],
)
def test_every_date_spelling_is_read_and_local_ones_take_the_zone(spelling, expected):
    [message] = chat({"mes": "", "send_date": spelling}, zone=ZoneInfo("Asia/Tokyo")).messages
    assert message.sent_at == datetime.fromisoformat(f"2024-03-05T{expected}Z")


def test_an_ambiguous_date_is_a_warning_and_no_guess():
    read = chat({"mes": "a"}, {"mes": "b", "send_date": "03/05/2024"})
    assert [each.sent_at for each in read.messages] == [None, None]
    assert "line 2" in read.warnings[0]


@pytest.mark.parametrize("line", [b'{"mes": ', b'{"name": "A"}', b'{"mes": []}', b'{"mes": "", "is_user": "maybe"}'])
def test_one_bad_line_refuses_the_chat_and_is_named(line):
    with pytest.raises(Refusal, match="Line 3"):
        read_file(b'{"chat_metadata": {}}\n\n' + line + b'\n{"mes": "fine"}', "chat.jsonl")


def test_unknown_keys_and_the_header_go_back_out():
    header = {"user_name": "Ann", "character_name": "Mira", "chat_metadata": {"mood": 3}, "room": ["x"]}
    line = {"name": "Mira", "is_user": False, "is_system": True, "mes": "b", "send_date": "May 1, 2024 1:00pm"}
    line |= {"swipes": ["a", "b"], "swipe_id": 1, "swipe_info": [{"n": 1}, {"n": 2}], "extra": {"seed": 7}}
    read = chat(header, line)
    assert [json.loads(each) for each in write_chat(read.messages, header=read.header)] == [header, line]


MESSAGES = st.builds(
    Message,
    role=st.sampled_from(["user", "assistant", "system"]),
    speaker=st.just("Ann"),
    swipes=st.lists(st.text('a\n\r\u2028\x85"猫'), min_size=2, max_size=3),
    selected=st.integers(0, 1),
    hidden=st.booleans(),
    sent_at=st.sampled_from([None, datetime(2024, 3, 5, 1, 2, 3, 4000, UTC)]),
)


@given(st.lists(MESSAGES, max_size=4))
def test_what_is_written_reads_back(messages):
    again = list(read_file(b"".join(write_chat(messages)), "chat.jsonl").messages)
    for message in again:
        message.foreign = {}
    assert again == messages
