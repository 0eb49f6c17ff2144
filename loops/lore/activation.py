"""Decides which lorebook entries are active for a turn. Pure: the same books, turn and dice give the same result.

book = CompiledBook("7", entries, name="Harbour")  # once for each version of a book: cache it
turn = Turn(messages=[("Ann", "To the docks.")], message_count=1, budget=4000, timers=stored, macros=macros)
lore = activate([chat_book, character_book, team_book], turn, random.Random())  # in this order of priority
lore.text(Position.BEFORE_CHARACTER); lore.in_chat(); lore.outlets()  # for the prompt
[each.trace() for each in lore.fired]  # for the trace
stored = lore.timers  # plain JSON, for the chat's next turn
"""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from loops.formats.lore_entry import ROLES, CharacterFilter, LoreEntry, Position
from loops.lore.book import CompiledBook, Rule
from loops.lore.matching import Candidate, Reason, Scan, one_per_group
from loops.story.macros import Macros
from loops.text import estimate_tokens, fold

__all__ = ["Activation", "CompiledBook", "Fired", "Position", "Turn", "activate"]


@dataclass(frozen=True)
class Turn:
    # (speaker, text) of the newest visible messages, oldest first: `book.messages_needed` of them are enough.
    messages: Sequence[tuple[str, str]]
    message_count: int  # of the whole chat, without a reply that is being replaced
    budget: int = 4000  # tokens
    generation_type: str = "normal"
    timers: Mapping[str, int] = field(default_factory=dict)
    macros: Macros = field(default_factory=Macros)
    character: str = ""  # the card's name and tags, for entries that filter by character
    tags: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Fired:
    book_id: str
    book_name: str
    entry: LoreEntry
    text: str  # its content, with macros expanded and without decorators
    reason: Reason
    key: str  # the one that matched, for "key" and "recursion"

    def trace(self) -> dict[str, Any]:
        entry = self.entry
        return {"book": self.book_name, "uid": entry.uid, "title": entry.label, "reason": self.reason, "key": self.key}


@dataclass(frozen=True)
class Activation:
    fired: list[Fired]  # in the order in which they print
    over_budget: int  # how many more were called for and did not fit
    tokens: int
    timers: dict[str, int]  # for each entry that is sticky or cooling down, the chat's length when it fired

    @property
    def active(self) -> set[tuple[str, int]]:
        """Book id and uid of each active entry."""
        return {(each.book_id, each.entry.uid) for each in self.fired}

    def _at(self, position: Position) -> list[Fired]:
        return [each for each in self.fired if each.entry.position == position and each.text]

    def text(self, position: Position) -> str:
        return "\n".join(each.text for each in self._at(position))

    def in_chat(self) -> list[tuple[int, str, str]]:
        """(depth, role, text) of each message to insert, deepest first. Depth counts the messages after it."""
        texts = defaultdict(list)
        for each in self._at(Position.IN_CHAT):
            texts[-each.entry.depth, each.entry.role].append(each.text)
        return [(-depth, ROLES[role], "\n".join(parts)) for (depth, role), parts in sorted(texts.items())]

    def outlets(self) -> dict[str, str]:
        """To add to `Macros.values`: an outlet's entries print where {{outlet::NAME}} stands."""
        texts = defaultdict(list)
        for each in self._at(Position.OUTLET):
            texts[f"outlet::{each.entry.outlet.strip().lower()}"].append(each.text)
        return {name: "\n".join(parts) for name, parts in texts.items()}


def activate(books: Sequence[CompiledBook], turn: Turn, rng: random.Random) -> Activation:
    return _Passes(books, turn, rng).run()


class _Passes:
    """The first pass reads the chat. Each later one also reads what the passes before it activated."""

    def __init__(self, books: Sequence[CompiledBook], turn: Turn, rng: random.Random) -> None:
        self.turn, self.rng = turn, rng
        lines = [f"{speaker}: {text}" if speaker else text for speaker, text in reversed(turn.messages)]
        unique = {book.id: book for book in books}.values()
        self.scans = [
            Scan(book, rank, rules, lines) for rank, book in enumerate(unique) for rules in book.rule_sets(turn.macros)
        ]
        self.names, self.tags = {fold(turn.character)}, set(map(fold, turn.tags))
        self.fired: list[Fired] = []
        self.tokens = self.over_budget = 0
        self.settled: set[Rule] = set()  # each entry gets one chance, and so one roll, a turn
        self.sticky: set[Rule] = set()
        self.won_groups: set[str] = set()
        self.timers: dict[str, int] = {}
        self._read_timers()

    def _read_timers(self) -> None:
        for scan in self.scans:
            for ref in self.turn.timers.keys() & scan.rules.by_ref.keys():
                rule, age = scan.rules.by_ref[ref], self.turn.message_count - self.turn.timers[ref]
                # A chat that has not grown is being swiped or cut back, and that turn is decided afresh.
                if not 0 < age < rule.entry.sticky + rule.entry.cooldown:
                    continue
                self.timers[ref] = self.turn.timers[ref]
                if age < rule.entry.sticky:
                    self.sticky.add(rule)
                    scan.open[rule] = None
                else:
                    self.settled.add(rule)

    def run(self) -> Activation:
        levels = sorted({level for scan in self.scans for level in scan.rules.levels}) or [1]
        level = 0
        while True:
            new = self._admit(one_per_group(self._candidates(level), self.won_groups, self.rng))
            if self.over_budget:
                break
            if texts := [each.text for each in new if not each.entry.prevent_recursion]:
                level = levels[0]
                for scan in self.scans:
                    scan.add_lore("\n".join(texts))
            elif len(levels) > 1:
                del levels[0]
                level = levels[0]
            else:
                break
        # Among equal orders, what was admitted first prints last, nearest to the chat.
        self.fired.reverse()
        self.fired.sort(key=attrgetter("entry.order"))
        return Activation(self.fired, self.over_budget, self.tokens, self.timers)

    def _candidates(self, level: int) -> list[Candidate]:
        """The entries that this pass calls for, in the order in which they get the budget. Level 0 is the chat."""
        found = []
        for scan in self.scans:
            rules, scan.open = scan.open, {}
            for rule in rules:
                if rule in self.settled or (rule.conditional and self._skipped(rule.entry)):
                    continue
                if rule in self.sticky:
                    found.append(Candidate(scan, rule, "sticky"))
                elif rule.entry.delay_until_recursion > level:
                    scan.open[rule] = None
                elif (not level or rule.recursable) and (candidate := scan.match(rule, level > 0)):
                    found.append(candidate)
        self.settled.update(each.rule for each in found)
        found.sort(key=attrgetter("rule.precedence"))
        found.sort(key=lambda each: each.scan.rank + (0 if each.reason == "sticky" else len(self.scans)))
        return found

    def _skipped(self, entry: LoreEntry) -> bool:
        if entry.triggers and self.turn.generation_type not in entry.triggers:
            return True
        only = entry.character_filter
        return self.turn.message_count < entry.delay or (only is not None and self._filtered_out(only))

    def _filtered_out(self, only: CharacterFilter) -> bool:
        return any(
            listed and ours.isdisjoint(map(fold, listed)) != only.isExclude
            for listed, ours in ((only.names, self.names), (only.tags, self.tags))
        )

    def _admit(self, candidates: list[Candidate]) -> list[Fired]:
        new = []
        for each in candidates:
            entry, sticky = each.rule.entry, each.reason == "sticky"
            rolls = entry.probability < 100 and entry.use_probability and not sticky
            if rolls and self.rng.random() * 100 >= entry.probability:
                continue
            if self.over_budget and not entry.ignore_budget:
                self.over_budget += 1
                continue
            text = self.turn.macros.expand(each.rule.body)
            tokens = estimate_tokens(text)
            if self.tokens + tokens >= self.turn.budget and not entry.ignore_budget:
                self.over_budget += 1
                continue
            self.tokens += tokens
            self.won_groups.update(each.rule.groups)
            if (entry.sticky or entry.cooldown) and not sticky:
                self.timers[each.rule.ref] = self.turn.message_count
            new.append(Fired(each.scan.book.id, each.scan.book.name, entry, text, each.reason, each.key))
        self.fired += new
        return new
