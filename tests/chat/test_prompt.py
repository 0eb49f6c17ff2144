import pytest

from loops.llm.types import Message as Said
from loops.profiles.settings import CapsuleInject
from loops.story.placing import with_capsule

CHAT = [Said("system", "prompt"), Said("user", "a"), Said("assistant", "b"), Said("user", "c")]


@pytest.mark.parametrize(
    ("inject", "order"),
    [
        ({}, "prompt a b c CAPSULE"),
        ({"depth": 2}, "prompt a CAPSULE b c"),
        ({"depth": 99}, "prompt CAPSULE a b c"),
        ({"position": "before_prompt", "depth": 1}, "CAPSULE prompt a b c"),
        ({"position": "after_prompt", "depth": 1}, "prompt CAPSULE a b c"),
    ],
)
def test_a_capsule_goes_where_the_profile_says(inject, order):
    assert [each.text for each in with_capsule(CHAT, "CAPSULE", CapsuleInject(**inject))] == order.split()


def test_the_instruction_stands_before_the_capsule_and_goes_with_it():
    inject = CapsuleInject(instruction="Follow:", role="user")
    assert with_capsule(CHAT, "plan", inject)[-1] == Said("user", "Follow:\n\nplan")
    assert with_capsule(CHAT, "", inject) == CHAT


def test_other_inserts_count_toward_no_depth():
    others = [(0, Said("system", "note")), (7, Said("system", "deep")), (9, Said("system", "deeper"))]
    texts = [each.text for each in with_capsule(CHAT, "CAPSULE", CapsuleInject(depth=1), others)]
    assert texts == ["prompt", "deeper", "deep", "a", "b", "CAPSULE", "c", "note"]
