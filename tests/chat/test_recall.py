import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.memory.recall import Lexicon, rank
from loops.text import fold

NODES = [
    (title, fold(title), fold(text))
    for title, text in {
        "Ferry": "It leaves the lighthouse at nine, with silver aboard.",
        "Lighthouse": "The lamp burns whale oil.",
        "Oath": "Mira swore by silver in room ＡＢ１２, in Москва.",
        "Art": "The mural is unfinished.",
        "誓约": "她的猫在旧钟楼睡觉。",
        "旅": "明日は東京へ行く。",
    }.items()
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("LIGHTHOUSE", ["Lighthouse", "Ferry"]),
        ("who swore by the silver?", ["Oath", "Ferry"]),
        ("ab12", ["Oath"]),
        ("МОСКВА", ["Oath"]),
        ("猫", ["誓约"]),
        ("東京", ["旅"]),
        ("钟楼在哪里", ["誓约"]),
        ("dragon", []),
        (" ", []),
    ],
)
def test_search_ranks_by_title_and_words_in_any_script(query, expected):
    assert rank(query, NODES, 5) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Show me the lighthouses.", ["Lighthouse"]),
        ("Is there whale oil left?", ["Lighthouse"]),
        ("还记得誓约吗", ["誓约"]),
        ("旅に出よう", ["旅"]),
        ("The party is about to start, with it at the door.", []),
        ("A silver coin.", []),
    ],
)
def test_a_title_or_several_shared_words_recall_a_node(message, expected):
    assert recall(["Hello.", message], NODES, 5) == expected


def recall(messages, nodes, limit):
    lexicon = Lexicon((number, title, text) for number, (_id, title, text) in enumerate(reversed(nodes)))
    return [nodes[-1 - number][0] for number in lexicon.recall(messages, limit)]


def test_ties_keep_the_given_order_within_the_limit():
    assert rank("tide", [(number, "", "tide") for number in (9, 4, 7)], 2) == [9, 4]


@given(st.sampled_from(NODES), st.integers(0, 8), st.integers(1, 12))
def test_any_part_of_a_nodes_text_finds_it(node, start, length):
    part = node[2][start : start + length]
    assert (node[0] in rank(part, NODES, 10)) == bool(part.strip())
