"""Which entries a turn's text calls for, and which of them wins each inclusion group."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from loops.formats.lore_entry import Logic
from loops.lore.book import CompiledBook, Rule, RuleSet
from loops.lore.keys import Key

Reason = Literal["key", "constant", "sticky", "recursion", "decorator"]


@dataclass(slots=True, eq=False)
class Candidate:
    scan: Scan
    rule: Rule
    reason: Reason
    key: str = ""


class Scan:
    """One set of rules against one turn's text, which grows with recursion."""

    def __init__(self, book: CompiledBook, rank: int, rules: RuleSet, newest_first: Sequence[str]) -> None:
        self.book, self.rank, self.rules = book, rank, rules
        self._found = rules.scan_chat(newest_first)
        self.open = dict.fromkeys(rules.forced)  # the rules worth a look in the next pass
        self._reopen(self._found)

    def _reopen(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.open.update(dict.fromkeys(self.rules.by_key[key]))

    def add_lore(self, text: str) -> None:
        """Activated content counts as part of the newest message, so every scan depth but 0 reaches it."""
        new = [key for key in self.rules.scan_lore(text) if self._found.get(key) != 1]
        self._found.update(dict.fromkeys(new, 1))
        self._reopen(new)

    def match(self, rule: Rule, recursing: bool) -> Candidate | None:
        if rule.decorated or rule.entry.constant:
            return Candidate(self, rule, "decorator" if rule.decorated else "constant")
        found, depth = self._found, rule.scan_depth
        for key, written in rule.keys.items():
            if key in found and found[key] <= depth:
                passes = not rule.secondary or self._secondary_passes(rule)
                return Candidate(self, rule, "recursion" if recursing else "key", written) if passes else None
        return None

    def _hits(self, rule: Rule, keys: Iterable[Key]) -> int:
        return sum(key in self._found and self._found[key] <= rule.scan_depth for key in keys)

    def _secondary_passes(self, rule: Rule) -> bool:
        hits, total = self._hits(rule, rule.secondary), len(rule.secondary)
        match rule.entry.logic:
            case Logic.AND_ANY:
                return hits > 0
            case Logic.NOT_ALL:
                return hits < total
            case Logic.NOT_ANY:
                return hits == 0
            case Logic.AND_ALL:
                return hits == total

    def score(self, rule: Rule) -> int:
        """Key hits, for group scoring. Secondary keys count only where they are asked to match."""
        wanted = rule.secondary if rule.entry.logic in (Logic.AND_ANY, Logic.AND_ALL) else []
        return self._hits(rule, (*rule.keys, *wanted))


def one_per_group(candidates: list[Candidate], won: set[str], rng: random.Random) -> list[Candidate]:
    """`won` names the groups that already have their entry from an earlier pass."""
    groups = defaultdict(list)
    for candidate in candidates:
        for group in candidate.rule.groups:
            groups[group].append(candidate)
    losers = {each for group in won & groups.keys() for each in groups[group]}
    for members in groups.values():
        if len(rivals := [each for each in members if each not in losers]) > 1:
            winner = _winner(rivals, rng)
            losers.update(each for each in rivals if each is not winner)
    return [each for each in candidates if each not in losers] if losers else candidates


def _winner(rivals: list[Candidate], rng: random.Random) -> Candidate:
    if sticky := [each for each in rivals if each.reason == "sticky"]:
        return sticky[0]
    if any(each.rule.entry.group_scoring for each in rivals):
        scores = {each: each.scan.score(each.rule) for each in rivals}
        best = max(scores.values())
        rivals = [each for each in rivals if scores[each] == best or not each.rule.entry.group_scoring]
    if overriding := [each for each in rivals if each.rule.entry.group_override]:
        return max(overriding, key=lambda each: each.rule.entry.order)
    weights = [each.rule.entry.group_weight for each in rivals]
    return rng.choices(rivals, weights if any(weights) else None)[0]
