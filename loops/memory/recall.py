"""Lexical ranking of memory nodes and lore entries, with no embedding model.

Both take nodes as `(id, folded title, folded text)`, folded with `loops.text.fold`, and return ids, best first.

    rank("silver oath", nodes, limit=5)  # for a search; nodes that score the same keep their order
    Lexicon(nodes).recall([text_before, newest_text], limit=8)  # for the prompt; the higher id wins a tie
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from loops.text import fold

Folded = tuple[int, str, str]

# Scripts without spaces between words, or with particles joined to them: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# The vowel signs of Indic scripts are letters here, though not to \w.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_RUN = re.compile(rf"([{_UNSPACED}]+)|{_LETTER}++")
_SPACED_LETTER = re.compile(_LETTER)
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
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
_COMMON = 1000  # a word in more nodes than this, and in most, says too little to be worth weighing in each
_RECALL_WINDOW = 4000  # characters
_RECALL_HOLDERS = 4000  # looked at in one turn, over all its words


def rank[Id](query: str, nodes: Sequence[tuple[Id, str, str]], limit: int) -> list[Id]:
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
        common = term != phrase and len(holders) > max(_COMMON, len(nodes) // 2)
        for index in holders:
            if common:
                scores[index] += weight
                continue
            _id, title, text = nodes[index]
            in_title = 4 if term == title else 2 if term in title else 0
            # Repeats help less and less, and a long text needs more of them.
            repeats = text.count(term)
            scores[index] += weight * (in_title + 2 * repeats / (repeats + 0.5 + len(text) / 400))
    return _best(scores, nodes, limit)


class Lexicon:
    """Which nodes hold each word. Recall runs before every turn, so it must not read them all.

    One thread at a time may change it, while others read.
    """

    def __init__(self, nodes: Iterable[Folded] = ()) -> None:
        self._titles: dict[int, str] = {}
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._openings: dict[str, list[int]] = defaultdict(list)  # of titles
        for node in nodes:
            self.add(node)

    def add(self, node: Folded) -> None:
        pk, title, text = node
        self._titles[pk] = title
        self._openings[title[:4]].append(pk)
        for term in _terms(f"{title}\n{text}"):
            self._holders[term].append(pk)

    def remove(self, node: Folded) -> None:
        pk, title, text = node
        del self._titles[pk]
        self._openings[title[:4]].remove(pk)
        for term in _terms(f"{title}\n{text}"):
            self._holders[term].remove(pk)

    def recall(self, messages: Sequence[str], limit: int) -> list[int]:
        """Nodes whose title the messages (oldest first) name, or with which they share several uncommon words."""
        text, total = fold("\n".join(messages)[-_RECALL_WINDOW:]), len(self._titles)
        scores: dict[int, float] = defaultdict(float)
        evidence: dict[int, float] = defaultdict(float)
        for term, holders in self._uncommon(text):
            # A pair of characters may straddle two words, so it proves less than a word does.
            rarity, proof = _rarity(len(holders), total), 1 if _SPACED_LETTER.match(term) else 0.7
            for pk in holders:
                weight = 2 if term in (title := self._titles.get(pk, "")) and _has_word(title, term) else 1
                scores[pk] += rarity * weight
                evidence[pk] += proof * weight
        recalled = {pk: score for pk, score in scores.items() if evidence[pk] >= 2}
        for opening in {text[at : at + width] for at in range(len(text)) for width in (1, 2, 3, 4)}:
            for pk in self._openings.get(opening, ()):
                title = self._titles.get(pk, "")
                if title and title in text and title not in _FILLER and _has_word(text, title):
                    recalled[pk] = scores[pk] + 4 * _rarity(1, total)
        return heapq.nlargest(limit, recalled, key=lambda pk: (recalled[pk], pk))

    def _uncommon(self, text: str) -> Iterator[tuple[str, set[int]]]:
        """The text's words that few nodes hold, rarest first. An English plural in a node counts."""
        held = self._holders.get
        found = [(term, held(term, ()), held(f"{term}s", ())) for term in _terms(text) if _is_telling(term)]
        room, most = _RECALL_HOLDERS, max(3, len(self._titles) // 10)
        for term, exact, plural in sorted(found, key=lambda each: len(each[1]) + len(each[2])):
            holders = {*exact, *plural}
            if len(holders) > most or (room := room - len(holders)) < 0:
                return
            yield term, holders


def _terms(text: str) -> list[str]:
    """Words, and overlapping pairs of characters where a script does not show its words."""
    if text.isascii():
        return list(dict.fromkeys(_ASCII_WORD.findall(text)))
    terms = []
    for run in _RUN.finditer(text):
        word = run[0]
        terms += [word[at : at + 2] for at in range(len(word) - 1)] if run[1] and len(word) > 2 else [word]
    return list(dict.fromkeys(terms))


def _is_telling(term: str) -> bool:
    return len(term) > (2 if term.isascii() else 1) and term not in _FILLER and not _HIRAGANA.fullmatch(term)


def _affordable(terms: list[str], nodes: Sequence[object]) -> list[str]:
    """The longest terms, which tend to be the rarest."""
    return heapq.nlargest(max(_FEWEST_TERMS, _COMPARISONS // (len(nodes) + 1)), terms, key=len)


def _holders[Id](term: str, nodes: Sequence[tuple[Id, str, str]]) -> list[int]:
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


def _best[Id](scores: Mapping[int, float], nodes: Sequence[tuple[Id, str, str]], limit: int) -> list[Id]:
    return [nodes[index][0] for index in heapq.nsmallest(limit, scores, key=lambda index: (-scores[index], index))]
