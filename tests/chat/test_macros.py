import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.story.macros import MAX_GROWTH, Macros

MACROS = Macros(
    "Mira",
    r"Ann\1",
    {"description": "{{char}} sails. {{description}}"},
    datetime(2025, 3, 4, 9, 5, tzinfo=UTC),
    random.Random(1),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{CHAR}} <bot> <CHAR> {{ char }}", "Mira Mira Mira Mira"),
        ("{{User}} <USER>", r"Ann\1 Ann\1"),
        ("{{description}}", "Mira sails. {{description}}"),
        ("a{{// about {{char}}}}{{noop}}{{newline}}b\n\n{{trim}}\nc", "a\nbc"),
        ("{{weekday}} {{isodate}} {{time}}", "Tuesday 2025-03-04 09:05"),
        ("{{random::{{char}}::{{char}}}} {{roll:3d1+2}}", "Mira 5"),
        ("{{7*7}} {% if %} {user} <b> {{roll:d0}}", "{{7*7}} {% if %} {user} <b> {{roll:d0}}"),
    ],
)
def test_macros_are_replaced_and_all_else_stays(text, expected):
    assert MACROS.expand(text) == expected


def test_original_is_the_apps_own_prompt():
    assert MACROS.expand("{{original}} Be brief.", original="Play {{char}}.") == "Play Mira. Be brief."


def test_an_outlet_prints_inside_another_value():
    macros = Macros(values={"scenario": "At sea. {{outlet::sky}}", "outlet::sky": "Fog.{{outlet::sky}}"})
    assert macros.expand("{{scenario}}") == "At sea. Fog."


def test_random_varies_and_pick_does_not():
    assert {MACROS.expand("{{random: a, b}}") for _ in range(30)} == {"a", "b"}
    assert len({MACROS.expand("{{pick: a, b}}") for _ in range(30)}) == 1


def test_repeating_a_long_value_cannot_exhaust_memory():
    assert len(Macros(values={"x": "a" * 10_000}).expand("{{x}}" * 10_000)) < 2 * MAX_GROWTH


@given(st.text("{}<>: a\n"))
def test_text_with_no_known_macro_is_unchanged(text):
    assert MACROS.expand(text) == text
