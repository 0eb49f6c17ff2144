import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.formats.lore_entry import Logic, LoreEntry
from loops.lore.activation import CompiledBook, Position, Turn, activate
from loops.story.macros import Macros


def book(*entries, id="b", **settings):
    return CompiledBook(id, [LoreEntry(uid=uid, **each) for uid, each in enumerate(entries)], name=id, **settings)


def run(books, *texts, count=None, seed=0, **turn):
    books = books if isinstance(books, list) else [books]
    messages = [("Ann", text) for text in texts]
    return activate(books, Turn(messages, count or len(texts), **turn), random.Random(seed))


def fired(*arguments, **turn):
    return sorted(each.entry.uid for each in run(*arguments, **turn).fired)


def always(**fields):
    return {"constant": True, **fields}


@pytest.mark.parametrize(
    ("key", "settings", "text", "fires"),
    [
        (" Éclair ", {}, "an éCLAIR!", True),
        ("e\u0301clair", {}, "éclair", True),
        ("がけ", {}, "か\u3099けの上", True),
        ("Cat", {"case_sensitive": True}, "a cat", False),
        ("cat", {}, "concatenate", False),
        ("cat", {"whole_words": False}, "concatenate", True),
        ("red cat", {}, "bored cats", True),
        ("cat", {}, "黒catです", True),
        ("猫", {}, "我的猫在", True),
        ("c++", {}, "in c++ code", True),
        ("Ann", {}, "the speaker's name counts", True),
        ("", {}, "anything", False),
        ("cat", {"scan_depth": 0}, "cat", False),
        ("/ca+t/", {}, "concaaatenate", True),
        ("/cat/", {}, "CAT", False),
        ("/cat/gi", {"case_sensitive": True}, "CAT", True),
        ("/cat/y", {}, "cat", False),
        (r"/\u732b\s[^]\/(?<n>x)/u", {}, "猫\u3000\n/x", True),
        (r"/\p{Script=Han}[\s\]]\ud83d\ude00/u", {}, "猫]😀", True),
        (r"/\x01Ann: hi/", {}, "hi", True),
        ("/c(?=at)/", {}, "cat", False),
        ("/a)(b/", {}, "see /a)(b/ here", True),
        ("/(a+)+$/", {}, "a" * 200 + "!", False),
    ],
)
def test_how_a_key_matches(key, settings, text, fires):
    assert bool(fired(book({"keys": [key], **settings}), text)) == fires


@given(st.lists(st.text("aB_-猫 ", min_size=1, max_size=7), max_size=6), st.text("abB_-猫 "), st.booleans())
def test_the_index_agrees_with_trying_each_key(keys, text, whole):
    def occurs(key):
        edge = whole and " " not in key
        pattern = rf"(?<!\w){re.escape(key)}(?!\w)" if edge else re.escape(key)
        return key and re.search(pattern, f"Ann: {text}", re.ASCII | re.IGNORECASE)

    text += "".join(keys[::2])
    lore = book(*({"keys": [key], "whole_words": whole} for key in keys))
    assert fired(lore, text) == [uid for uid, key in enumerate(keys) if occurs(key.strip())]


@pytest.mark.parametrize("key", ["cat", "/cat/"])
def test_scan_depth_comes_from_the_entry_then_the_book_then_is_two(key):
    entries, texts = ({"keys": [key]}, {"keys": [key], "scan_depth": 3}), ("cat", "b", "c")
    assert fired(book(*entries), *texts[:2]) == [0, 1]
    assert fired(book(*entries), *texts) == [1]
    assert fired(book(*entries, scan_depth=5), *texts, "d") == [0]
    assert book(*entries).messages_needed == 3


def test_macros_apply_to_keys_and_content_for_each_chat():
    lore = book({"keys": ["{{char}}"], "content": "{{char}} sails."})
    assert run(lore, "Mira?", macros=Macros("Mira")).text(Position.BEFORE_CHARACTER) == "Mira sails."
    assert fired(lore, "Mira?", macros=Macros("Bo")) == []


@pytest.mark.parametrize(
    ("text", "passing"),
    [
        ("k", [Logic.NOT_ALL, Logic.NOT_ANY]),
        ("k x", [Logic.AND_ANY, Logic.NOT_ALL]),
        ("k x y", [Logic.AND_ANY, Logic.AND_ALL]),
        ("x y", []),
    ],
)
def test_secondary_logic(text, passing):
    assert fired(book(*({"keys": ["k"], "secondary_keys": ["x", "y"], "logic": n} for n in Logic)), text) == passing


def test_secondary_keys_count_only_when_selective():
    assert fired(book({"keys": ["k"], "secondary_keys": ["x"], "selective": False}), "k") == [0]


@pytest.mark.parametrize(
    ("fields", "fires"),
    [
        ({"disabled": True}, False),
        ({"triggers": ["swipe"]}, False),
        ({"triggers": ["normal"]}, True),
        ({"delay": 3}, False),
        ({"delay": 2}, True),
        ({"content": "@@dont_activate\nText"}, False),
        ({"character_filter": {"names": ["mira"]}}, True),
        ({"character_filter": {"names": ["Bo"]}}, False),
        ({"character_filter": {"names": ["Mira"], "isExclude": True}}, False),
        ({"character_filter": {"tags": ["sea"], "isExclude": True}}, False),
        ({"character_filter": {}}, True),
        ({"probability": 0}, False),
        ({"probability": 0, "use_probability": False}, True),
    ],
)
def test_what_stops_even_a_constant(fields, fires):
    assert bool(fired(book(always(**fields)), "a", "b", character="Mira", tags=["Sea"])) == fires


def test_the_result_says_why_each_entry_fired():
    lore = book(always(), {"keys": ["Dock"], "content": "Salt."}, {"keys": ["salt"]}, {"content": "@@activate\nFog."})
    result = run(lore, "the dock")
    why = {each["uid"]: (each["reason"], each["key"]) for each in (each.trace() for each in result.fired)}
    assert why == {0: ("constant", ""), 1: ("key", "Dock"), 2: ("recursion", "salt"), 3: ("decorator", "")}
    assert (result.text(Position.BEFORE_CHARACTER), ("b", 2) in result.active) == ("Fog.\nSalt.", True)


def test_a_group_has_one_winner_by_score_then_override_then_weight():
    scored = {"group": "g", "group_scoring": True}
    assert fired(book({"keys": ["a"], "group_override": True, **scored}, {"keys": ["a", "b"], **scored}), "a b") == [1]
    overriding = [always(group="g, h", group_override=True, order=order) for order in (1, 2)]
    assert fired(book(*overriding, always(group="h", order=9)), "") == [1]
    weighted = book(*(always(group="g", group_weight=weight) for weight in (90, 10, 0)))
    wins = Counter(tuple(fired(weighted, "", seed=seed)) for seed in range(300))
    assert wins.keys() == {(0,), (1,)}
    assert 250 < wins[0,] < 290


def test_recursion_cannot_add_a_second_winner_to_a_group():
    assert fired(book(always(group="g", content="x"), {"keys": ["x"], "group": "g"}), "") == [0]


def test_chance_is_rolled_once_a_turn_however_many_passes_follow():
    lore = book({"keys": ["a", "b", "c"], "probability": 30}, always(content="b"), {"keys": ["b"], "content": "c"})
    assert 70 < sum(0 in fired(lore, "a", seed=seed) for seed in range(300)) < 110


def test_the_entry_that_reaches_the_budget_and_all_later_ones_drop():
    ten = "word" * 10
    lore = book(
        always(order=9, content=ten),
        always(order=8, content=ten),
        always(order=7, content="x"),
        always(order=6, content=ten, ignore_budget=True),
        {"keys": [ten]},
    )
    assert (fired(lore, "", budget=20), run(lore, "", budget=20).over_budget) == ([0, 3], 2)


def test_the_budget_goes_to_sticky_entries_then_by_book():
    books = [book(always(order=1, content="word" * 10), id="chat"), book(always(content="word" * 10, sticky=5))]
    assert run(books, "", budget=15).active == {("chat", 0)}
    assert run(books, "", "", budget=15, timers={"b.0": 1}).active == {("b", 0)}


@pytest.mark.parametrize(
    ("first", "second", "text", "expected"),
    [
        ({}, {}, "a", [0, 1]),
        ({"prevent_recursion": True}, {}, "a", [0]),
        ({}, {"exclude_recursion": True}, "a", [0]),
        ({}, {"exclude_recursion": True}, "b", [0, 1]),
        ({}, {"delay_until_recursion": 1}, "b", []),
        ({}, {"delay_until_recursion": 1}, "a", [0, 1]),
        ({}, {"keys": ["c"], "secondary_keys": ["b"]}, "a c", [0, 1]),
    ],
)
def test_recursion_switches(first, second, text, expected):
    lore = book({"keys": ["a"], "content": "b"} | first, {"keys": ["b"], "content": "a"} | second)
    assert fired(lore, text) == expected


def test_recursion_crosses_books_unless_a_book_opts_out():
    books = [book(always(content="x")), book({"keys": ["/x/"]}, id="c")]
    books.append(book({"keys": ["x"]}, id="d", recursive_scanning=False))
    assert run(books, "").active == {("b", 0), ("c", 0)}


def test_a_later_level_waits_until_the_earlier_one_is_spent():
    late = {"keys": ["x"], "delay_until_recursion": 2, "group": "g", "group_override": True}
    early = {"keys": ["x"], "delay_until_recursion": 1, "content": "y"}
    assert fired(book(always(content="x"), late, early), "") == [0, 1, 2]
    assert fired(book(always(content="x"), late, early, {"keys": ["y"], "group": "g"}), "") == [0, 2, 3]


def test_an_entry_sticks_then_cools_down_then_fires_again():
    lore, timers, reasons = book({"keys": ["k"], "sticky": 3, "cooldown": 2}), {}, []
    for count, text in enumerate("k..kkk", 1):
        result = run(lore, text, count=count, timers=timers)
        timers = json.loads(json.dumps(result.timers))
        reasons.append([each.reason for each in result.fired])
    assert reasons == [["key"], ["sticky"], ["sticky"], [], [], ["key"]]


def test_a_swipe_is_not_blocked_by_its_own_cooldown_and_a_cut_chat_forgets():
    lore = book({"keys": ["k"], "sticky": 1, "cooldown": 9})
    timers = run(lore, "k", count=5).timers
    assert fired(lore, "k", count=5, timers=timers) == [0]
    assert run(lore, ".", count=3, timers=timers).timers == {}


def test_a_sticky_entry_wins_its_group_and_skips_the_roll():
    lore = book({"group": "g", "sticky": 5, "probability": 0}, always(group="g", group_override=True))
    assert fired(lore, "", count=2, timers={"b.0": 1}) == [0]


def test_entries_print_by_position_and_rising_order():
    lore = book(
        always(content="second", order=2, position=1),
        always(content="first", order=1, position=1),
        always(content="near", position=4, depth=0, role=1),
        always(content="far", position=4, depth=3),
        always(content="aside", position=7, outlet="Side"),
    )
    result = run(lore, "")
    assert result.text(Position.AFTER_CHARACTER) == "first\nsecond"
    assert result.in_chat() == [(3, "system", "far"), (0, "user", "near")]
    assert Macros(values=result.outlets()).expand("{{outlet::Side}}{{outlet::Empty}}") == "aside"
