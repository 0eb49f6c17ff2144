import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal, TooLarge
from loops.formats.card import Card, write_card_json
from loops.formats.lore_entry import CharacterFilter, LoreEntry, Position
from loops.formats.lorebook import Lorebook, write_lorebook
from loops.formats.read import read_file
from tests.formats.files import card, read


def entry(**raw):
    return read({"entries": [raw]}).entries[0]


def test_the_dialects_read_as_one_entry():
    expected = LoreEntry(keys=["a"], secondary_keys=["b"], order=7, position=1, disabled=True, case_sensitive=True)
    assert expected == entry(key=["a"], keysecondary=["b"], order=7, position=1, disable=True, caseSensitive=True)
    common = {"keys": ["a"], "enabled": False, "selective": True}
    assert expected == entry(**common, secondaryKeys="b", insertionOrder="7", position=1, caseSensitive=True)
    assert expected == entry(
        **common,
        secondary_keys=["b"],
        insertion_order=7.0,
        position="after_char_defs",
        case_sensitive=True,
        extensions={"case_sensitive": None},
    )


def test_selective_is_on_by_default_in_world_info_only():
    assert (entry(key=[]).selective, entry(keys=[]).selective) == (True, False)


def test_each_format_believes_its_own_spelling_over_a_stale_copy():
    stale = {"position": 4, "scan_depth": 9}
    world = entry(key=["a"], position=0, scanDepth=None, disable=False, enabled=False, extensions=stale)
    assert (world.position, world.scan_depth, world.disabled) == (0, None, False)
    assert entry(keys=["a"], position="before_char", extensions=stale).position == Position.IN_CHAT


def test_keys_typed_as_one_text_split_on_commas_outside_patterns():
    assert entry(key="salt, /a{1,2}/i , sea air").keys == ["salt", "/a{1,2}/i", "sea air"]


def test_every_entry_gets_a_uid_of_its_own():
    book = read({"entries": [{"id": 1, "keys": []}, {"id": "x", "keys": []}, {"uid": 0, "keys": []}]})
    assert [each.uid for each in book.entries] == [1, 2, 0]


def test_entries_keyed_by_uid_come_in_that_order():
    book = read({"entries": {"10": {"key": []}, "2": {"key": []}}})
    assert [each.uid for each in book.entries] == [2, 10]


def test_a_wrapped_book_is_read_and_original_data_is_not_counted():
    entries = [{"keys": ["a"]}]
    assert read({"spec": "lorebook_v3", "data": {"name": "Coast", "entries": entries}}).name == "Coast"
    book = read({"entries": {"0": {"key": ["a"]}}, "originalData": {"entries": entries}})
    assert (book.name, book.count) == ("upload", 1)


def test_settings_with_no_effect_and_patterns_that_cannot_run_are_named():
    idle = {"key": ["/(?<=a)b/", "/fine/i"], "content": "@@depth 3\nText", "vectorized": True, "matchScenario": False}
    settings, patterns = read({"token_budget": 300, "entries": {"5": idle}}).warnings
    assert settings.endswith("token_budget, vectorized, @@depth.")
    assert patterns.endswith(": /(?<=a)b/ (#5).")


def test_a_book_of_patterns_too_costly_to_run_is_refused():
    with pytest.raises(TooLarge, match="pattern keys"):
        entry(key=[rf"/\p{{L}}{{900}}{number}/u" for number in range(1000)])


@pytest.mark.parametrize(("field", "value"), [("order", "high"), ("position", 12), ("key", {"a": 1}), ("role", 5)])
def test_a_bad_field_is_named_as_the_file_spells_it(field, value):
    with pytest.raises(Refusal, match=f"entries.3.{field} cannot be"):
        read({"entries": {"3": {"key": [], field: value}}})


def test_each_export_puts_settings_where_sillytavern_looks():
    raw = {"keys": ["a"], "id": 3, "mine": 1, "extensions": {"position": 4, "automation_id": "go", "theirs": 2}}
    character = read(card(character_book={"entries": [raw], "extensions": {"shelf": 3}}))
    world = json.loads(write_lorebook(character.book))
    expected = {"uid": 3, "key": ["a"], "position": 4, "automationId": "go", "mine": 1, "extensions": {"theirs": 2}}
    assert world["entries"]["3"].items() >= expected.items()
    book = json.loads(write_card_json(character))["data"]["character_book"]
    assert book["entries"][0]["extensions"].items() >= raw["extensions"].items()
    assert world["extensions"] == book["extensions"] == {"shelf": 3}


WORDS, NUMBER = st.lists(st.text("a, /猫", max_size=4), max_size=2), st.integers(0, 100)
ENTRIES = st.builds(
    LoreEntry,
    **{name: ... for name, field in LoreEntry.model_fields.items() if field.annotation in (bool, bool | None)},
    **dict.fromkeys(["uid", "order", "depth", "probability", "sticky", "cooldown", "delay", "group_weight"], NUMBER),
    **dict.fromkeys(["keys", "secondary_keys", "triggers"], WORDS),
    **dict.fromkeys(["title", "content", "group", "outlet"], st.text("@a\n", max_size=4)),
    position=...,
    logic=...,
    role=st.integers(0, 2),
    scan_depth=st.none() | NUMBER,
    delay_until_recursion=st.integers(0, 3),
    character_filter=st.none() | st.builds(CharacterFilter, isExclude=..., names=WORDS),
    extensions=st.just({"app": {"n": [1]}}),
    foreign=st.just({"displayIndex": 2, "colour": "red"}),
)


@given(ENTRIES)
def test_an_entry_survives_storage_and_both_exports(original):
    book = Lorebook(name="Coast", entries=[original])
    stored = json.dumps(original.model_dump(mode="json", exclude_defaults=True))
    assert LoreEntry.model_validate(json.loads(stored)) == original
    assert read_file(write_lorebook(book), "x").entries == [original]
    assert read_file(write_card_json(Card(name="Mira", book=book)), "x").book.entries == [original]
