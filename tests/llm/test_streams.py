import asyncio
import json
import re
import threading
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.llm import chat_wire, events
from tests.stand_ins.model import DONE, call_piece, calls, calls_with, delta, finish, frames, says, sse

A, B = '{"text": "a"}', '{"text": "b"}'
NOTE = call_piece("note_add", A, id="one", index=0)


def made(message):
    return [(call.name, call.arguments) for call in message.calls if not call.problem]


ONE_CALL = {
    "no choices": [{"choices": []}, {}, NOTE, finish()],
    "a choice without a delta": [{"choices": [{"index": 0}]}, {"choices": [{"delta": None}]}, NOTE, finish()],
    "comments": [b": working\n\n", NOTE, b": working\n\n", finish(), DONE],
    "other line endings": [sse(NOTE).replace(b"\n", b"\r\n"), sse(finish()).replace(b"\n", b"\r")],
    "a byte order mark": [b"\xef\xbb\xbf" + sse(NOTE), finish()],
    "no last blank line": [NOTE, sse(finish()).rstrip()],
    "no index and no id": [call_piece("note_add", A[:4], id=""), call_piece(None, A[4:], id=""), finish()],
    "an object": [call_piece("note_add", {"text": "a"}), finish()],
    "the header repeated": [*(call_piece("note_add", part, id="x", index=0) for part in (A[:4], A[4:], "")), finish()],
    "a new id on each piece": [
        call_piece("note_add", "", id="x", index=0),
        call_piece(None, A, id="y", index=0),
        finish(),
    ],
    "a name in pieces": [call_piece("note", "", index=0), call_piece("_add", A, index=0), finish()],
    "a whole call and DONE but no finish reason": [NOTE, DONE],
}
TWO_CALLS = {
    "one index": [NOTE, call_piece("note_add", B, id="two", index=0)],
    "one id": [NOTE, call_piece("note_add", B, id="one", index=1)],
    "one id and one index": [NOTE, call_piece("note_add", B, id="one", index=0)],
    "neither": [call_piece("note_add", A), call_piece("note_add", B)],
    "interleaved by index": [
        call_piece("note_add", "", id="one", index=1),
        call_piece("note_add", B[:3], id="two", index=2),
        call_piece(None, A, index=1),
        call_piece(None, B[3:], index=2),
    ],
    "interleaved by id": [
        call_piece("note_add", "", id="one"),
        call_piece("note_add", B, id="two"),
        call_piece(None, A, id="one"),
    ],
}


@pytest.mark.parametrize("case", ONE_CALL)
async def test_an_odd_stream_gives_its_call(talk, case):
    chat = talk(frames(*ONE_CALL[case]))
    assert made(await chat.round()) == [("note_add", {"text": "a"})]
    assert not chat.notices


@pytest.mark.parametrize("case", TWO_CALLS)
async def test_parallel_calls_stay_apart(talk, case):
    message = await talk(frames(*TWO_CALLS[case], finish())).round()
    assert made(message) == [("note_add", {"text": "a"}), ("note_add", {"text": "b"})]
    assert len({call.id for call in message.calls}) == 2


async def test_a_missing_or_reused_id_is_replaced_by_nine_letters_or_digits(talk):
    chat = talk(frames(NOTE, finish()), frames(NOTE, finish()), frames(call_piece("note_add", A), finish()))
    first, *minted = [(await chat.round()).calls[0].id for _ in range(3)]
    assert first == "one"
    assert all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in minted)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("", {}),
        ("null", {}),
        (json.dumps(A), {"text": "a"}),
        (f"```json\n{A}\n```", {"text": "a"}),
        ('{"text": "a,}\nb",}', {"text": "a,}\nb"}),
        ("{'text': 'a', 'loud': True}", {"text": "a", "loud": True}),
        ('{"text": "\\u0000\\ud800"}', {"text": "\ufffd\ufffd"}),
    ],
)
async def test_arguments_with_one_meaning_are_repaired(talk, written, meant):
    assert made(await talk(calls_with("note_add", written)).round()) == [("note_add", meant)]


@pytest.mark.parametrize(
    "written", ['{"text":', '{"text": "half', "[1]", A + B, "{1, 2}", '{"a":' * 5000 + "1" + "}" * 5000], ids=range(6)
)
async def test_broken_arguments_are_never_guessed_and_go_back_as_valid_json(talk, written):
    chat = talk(calls_with("note_add", written))
    assert "not a valid JSON object" in (await chat.round()).calls[0].problem
    assert (await chat.echo())["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize("reason", ["length", "model_length"])
@pytest.mark.parametrize("last", ["", '{"text": "hal', B])
async def test_the_call_at_the_token_limit_must_not_run(talk, reason, last):
    answer = await talk(frames(NOTE, call_piece("note_add", last, id="two", index=1), finish(reason))).ask()
    assert answer.finish_reason == "length"
    assert ["cut off" in call.problem for call in answer.message.calls] == [False, True]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        (f'Sure.\n<tool_call>\n{{"name": "note_add", "arguments": {A}}}\n</tool_call>', "Sure."),
        (f'<tool_call>[{{"name": "note_add", "arguments": {A}}}]', ""),
        (f'[TOOL_CALLS][{{"name": "note_add", "arguments": {A}}}]', ""),
        (f'```json\n{{"name": "note_add", "parameters": {A}}}\n```', ""),
        ("<tool_call>\n<function=note_add>\n<parameter=text>\na\n</parameter>\n</function>\n</tool_call>", ""),
    ],
)
async def test_a_call_written_as_text_is_recognised(talk, text, prose):
    message = await talk(says(text)).round()
    assert (message.text, made(message)) == (prose, [("note_add", {"text": "a"})])


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "format_disk", "arguments": {}}</tool_call>',
        '<tool_call>{"name": "note_add", "arguments": {"text": "hal',
        f'You could send {{"name": "note_add", "arguments": {A}}}',
        "Models wrap thoughts in `<think>` and `</think>`.",
    ],
)
async def test_other_text_stays_text(talk, text):
    message = await talk(says(text)).round()
    assert (message.text, message.calls) == (text, ())


@pytest.mark.parametrize(
    "deltas",
    [
        [{"content": "<thi"}, {"content": "nk>Hm.</th"}, {"content": "ink>\n\nHi"}],
        [{"content": "Hm.</think>Hi"}],
        [{"content": "Hi<think>Hm."}],
        [{"reasoning": "Hm."}, {"content": "Hi"}],
        [{"content": [{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "Hi"}]}],
    ],
)
async def test_thinking_is_kept_apart_from_the_text(talk, deltas):
    chat = talk(frames(*(part for each in deltas for part in (delta(**each), 0.005)), finish()))
    message = await chat.round()
    assert (message.text, message.reasoning) == ("Hi", "Hm.")
    assert set(chat.texts) - {""} == {"Hi"}


async def test_text_is_storable_and_a_split_emoji_is_joined(talk):
    chat = talk(frames(delta(content="a\x00\ud83d"), delta(content="\ude00\ud800"), finish()))
    assert (await chat.round()).text == "a\ufffd😀\ufffd"


async def test_text_and_calls_are_shown_before_the_answer_ends(talk):
    gate = threading.Event()
    chat = talk(
        frames(delta(content="Hi"), call_piece("note_add", A[:9], id="x"), gate, call_piece(None, A[9:]), finish())
    )
    asking = asyncio.create_task(chat.ask())
    await chat.until(lambda: chat.written)
    assert (chat.texts, chat.written) == (["Hi"], [("note_add", A[:9])])
    gate.set()
    await asking
    assert chat.written[-1] == ("note_add", A)


async def test_a_stream_sent_byte_by_byte_gives_the_same_message(talk):
    answer = says("Señor 你好") + calls("note_add", text="😀")
    whole = b"".join(f"data: {json.dumps(each, ensure_ascii=False)}\n\n".encode() for each in answer.events())
    message = await talk(frames(*(bytes([byte]) for byte in whole))).round()
    assert (message.text, made(message)) == ("Señor 你好", [("note_add", {"text": "😀"})])


def split(whole, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(whole)), max_size=12)) | {0, len(whole)})
    return [whole[start:end] for start, end in pairwise(cuts)]


PROSE = st.text(st.characters(exclude_characters="\x00`", exclude_categories=["Cs"]), max_size=20)


@given(PROSE, PROSE, st.lists(PROSE, max_size=3), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.data())
def test_any_split_of_a_stream_gives_the_same_message(thought, text, notes, newline, indexed, data):
    deltas = [delta(content=piece) for piece in split(f"<think>{thought}</think>{text}", data)]
    for number, note in enumerate(notes):
        place = {"index": number} if indexed else {}
        deltas.append(call_piece("note_add", "", id=f"id{number}", **place))
        deltas += [call_piece(None, piece, **place) for piece in split(json.dumps({"text": note}), data)]
    stream = "".join(f"data: {json.dumps(each, ensure_ascii=False)}{newline * 2}" for each in [*deltas, finish()])

    reader, draft = events.EventReader(), chat_wire.Reader({})
    for chunk in [*split(stream.encode(), data), b""]:
        for payload in reader.feed(chunk):
            draft.take(events.parse(payload))
    message = draft.message("sender", set())

    assert (message.text, message.reasoning, draft.finish_reason) == (text.lstrip(), thought.strip(), "stop")
    assert made(message) == [("note_add", {"text": note}) for note in notes]
