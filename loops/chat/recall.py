"""Lexical ranking of memory nodes, with no index to keep in step and no embedding model.

Both functions take nodes as `(id, folded title, folded text)`, folded with `loops.text.fold`, and return ids,
best first. Nodes that score the same keep their given order, so pass the newest first.

    rank("silver oath", nodes, limit=5)  # for a search
    recall([text_before, newest_text], nodes, limit=8)  # for the prompt
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from loops.text import fold

Id = TypeVar("Id")

# Scripts without spaces between words, or with particles joined to them: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# The vowel signs of Indic scripts are letters here, though not to \w.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_RUN = re.compile(rf"([{_UNSPACED}]+)|{_LETTER}++")
_SPACED_LETTER = re.compile(_LETTER)
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a about after again all also an and any are as at back be been before but by can could did do does down for "
        "from get go had has have he her here him his how i if in into is it its just know like me more my next no not "
        "now of on one or our out over said say she should so some tell than that the their them then there these they "
        "this to too up us very was we well were what when where which who why will with would yes you your "
        "什么 怎么 我们 你们 他们 这个 那个 一个 没有 可以 知道 现在 就是 不是",
    )
)
# Each term costs a pass over the nodes, so a large graph is asked fewer of them.
_COMPARISONS = 60_000
_FEWEST_TERMS = 6
_RECALL_WINDOW = 4000  # characters


def rank(query: str, nodes: Sequence[tuple[Id, str, str]], limit: int) -> list[Id]:
    """Nodes that hold the query or any word of it. Rare words, the title and the whole phrase count for more."""
    phrase = " ".join(fold(query).split())
    if not phrase:
        return []
    words = _terms(phrase)
    terms = [term for term in words if term not in _FILLER] or words
    scores: dict[int, float] = defaultdict(float)
    for term in dict.fromkeys([phrase, *_affordable(terms, nodes)]):
        holders = _holders(term, nodes)
        weight = _rarity(len(holders), len(nodes)) * (2 if term == phrase else 1)
        for index in holders:
            _id, title, text = nodes[index]
            in_title = 4 if term == title else 2 if term in title else 0
            # Repeats help less and less, and a long text needs more of them.
            repeats = text.count(term)
            scores[index] += weight * (in_title + 2 * repeats / (repeats + 0.5 + len(text) / 400))
    return _best(scores, nodes, limit)


def recall(messages: Sequence[str], nodes: Sequence[tuple[Id, str, str]], limit: int) -> list[Id]:
    """Nodes whose title the messages (oldest first) name, or with which they share several uncommon words."""
    text = fold("\n".join(messages)[-_RECALL_WINDOW:])
    scores: dict[int, float] = defaultdict(float)
    evidence: dict[int, float] = defaultdict(float)
    terms = [term for term in reversed(_terms(text)) if _is_telling(term)]
    for term in _affordable(terms, nodes):
        holders = _holders(term, nodes)
        if len(holders) > max(3, len(nodes) // 10):
            continue
        for index in holders:
            _id, title, body = nodes[index]
            if (in_title := _has_word(title, term)) or _has_word(body, term):
                scores[index] += _rarity(len(holders), len(nodes)) * (2 if in_title else 1)
                # A pair of characters may straddle two words, so it proves less than a word does.
                evidence[index] += (1 if _SPACED_LETTER.match(term) else 0.7) * (2 if in_title else 1)
    recalled = {index: score for index, score in scores.items() if evidence[index] >= 2}
    openings = {text[at : at + width] for at in range(len(text)) for width in (1, 2, 3, 4)}
    for index, (_id, title, _text) in enumerate(nodes):
        if title[:4] in openings and title in text and title not in _FILLER and _has_word(text, title):
            recalled[index] = scores[index] + 4 * _rarity(1, len(nodes))
    return _best(recalled, nodes, limit)


def _terms(text: str) -> list[str]:
    """Words, and overlapping pairs of characters where a script does not show its words."""
    terms = []
    for run in _RUN.finditer(text):
        word = run[0]
        terms += [word[at : at + 2] for at in range(len(word) - 1)] if run[1] and len(word) > 2 else [word]
    return list(reversed(dict.fromkeys(reversed(terms))))  # a repeated term stands where it was last used


def _is_telling(term: str) -> bool:
    return len(term) > (2 if term.isascii() else 1) and term not in _FILLER and not _HIRAGANA.fullmatch(term)


def _affordable(terms: list[str], nodes: Sequence[object]) -> list[str]:
    """The longest terms, which tend to be the rarest."""
    return heapq.nlargest(max(_FEWEST_TERMS, _COMPARISONS // (len(nodes) + 1)), terms, key=len)


def _holders(term: str, nodes: Sequence[tuple[Id, str, str]]) -> list[int]:
    return [index for index, (_id, title, text) in enumerate(nodes) if term in text or term in title]


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _has_word(text: str, word: str) -> bool:
    """Whether the word occurs other than as part of a longer one. An English plural still counts."""
    open_start, open_end = (not _SPACED_LETTER.match(edge) for edge in (word[0], word[-1]))
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        end += text.startswith("s", end)
        if (open_start or not start or not _SPACED_LETTER.match(text, start - 1)) and (
            open_end or not _SPACED_LETTER.match(text, end)
        ):
            return True
        start = text.find(word, start + 1)
    return False


def _best(scores: Mapping[int, float], nodes: Sequence[tuple[Id, str, str]], limit: int) -> list[Id]:
    return [nodes[index][0] for index in heapq.nsmallest(limit, scores, key=lambda index: (-scores[index], index))]
