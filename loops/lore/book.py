"""A lorebook prepared for activation. Build it once for each version of a book; turns and threads can share it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from loops.formats.lore_entry import LoreEntry
from loops.lore.keys import Key, KeyFinder, make_key
from loops.story.macros import Macros

DEFAULT_SCAN_DEPTH = 2


@dataclass(slots=True, eq=False)
class Rule:
    """An entry, with what it inherits resolved."""

    entry: LoreEntry
    ref: str  # book and uid, which names its timer
    body: str
    keys: dict[Key, str]  # with each key as it was written
    secondary: list[Key]
    scan_depth: int
    groups: list[str]
    decorated: bool  # opens with @@activate
    recursable: bool
    conditional: bool  # has triggers, a delay or a character filter
    precedence: tuple[float, int]  # within its book, for the budget


class RuleSet:
    """Rules, and the index from a text to those that it may trigger."""

    def __init__(self, rules: list[Rule]) -> None:
        self.by_ref = {rule.ref: rule for rule in rules}
        self.forced = [rule for rule in rules if rule.decorated or rule.entry.constant]
        self.levels = {rule.entry.delay_until_recursion for rule in rules} - {0}
        self.by_key: dict[Key, list[Rule]] = defaultdict(list)
        pattern_depths = set()
        for rule in rules:
            for key in (*rule.keys, *rule.secondary):
                self.by_key[key].append(rule)
                if key.pattern:
                    pattern_depths.add(rule.scan_depth)
        self._pattern_depths = sorted(pattern_depths - {0})
        self._deepest = max((rule.scan_depth for rule in rules), default=0)
        self._finder = KeyFinder(self.by_key)

    def scan_chat(self, newest_first: Sequence[str]) -> dict[Key, int]:
        """Each key that occurs, with the least scan depth that reaches it."""
        found: dict[Key, int] = {}
        for depth, line in enumerate(newest_first[: self._deepest], 1):
            for key in self._finder.plain(line):
                found.setdefault(key, depth)
        for depth in self._pattern_depths:
            # Patterns may span messages. Those written for SillyTavern find a message's start by \x01.
            for key in self._finder.patterns.find("\n".join(f"\x01{line}" for line in newest_first[:depth])):
                found.setdefault(key, depth)
            if depth >= len(newest_first):
                break
        return found

    def scan_lore(self, text: str) -> set[Key]:
        return {*self._finder.plain(text), *self._finder.patterns.find(text)} if self.by_key else set()


class CompiledBook:
    """`id` must stay the same for the life of the book, since timers refer to it. The settings are `Lorebook`'s."""

    def __init__(
        self,
        id: str,
        entries: Iterable[LoreEntry],
        *,
        name: str = "",
        scan_depth: int | None = None,
        recursive_scanning: bool | None = None,
    ) -> None:
        self.id, self.name = id, name
        self._scan_depth = DEFAULT_SCAN_DEPTH if scan_depth is None else scan_depth
        self._recursive = recursive_scanning is not False
        self._personal: list[LoreEntry] = []
        rules, nameless = [], Macros()
        # How many of the newest visible messages `activate` needs for this book.
        self.messages_needed = 0
        for entry in entries:
            if entry.disabled or (entry.content.startswith("@@") and "@@dont_activate" in entry.decorators):
                continue
            self.messages_needed = max(self.messages_needed, self._depth(entry))
            if any("{{" in key or "<" in key for key in entry.keys + entry.secondary_keys):
                self._personal.append(entry)
            else:
                rules.append(self._rule(entry, nameless))
        self._shared = RuleSet(rules)
        self._for_names = lru_cache(maxsize=8)(self._personal_rules)

    def rule_sets(self, macros: Macros) -> list[RuleSet]:
        return [self._shared, self._for_names(macros.char, macros.user)] if self._personal else [self._shared]

    def _personal_rules(self, char: str, user: str) -> RuleSet:
        """The entries with a macro in a key, which depend on who is chatting."""
        return RuleSet([self._rule(entry, Macros(char, user)) for entry in self._personal])

    def _depth(self, entry: LoreEntry) -> int:
        return self._scan_depth if entry.scan_depth is None else entry.scan_depth

    def _rule(self, entry: LoreEntry, macros: Macros) -> Rule:
        def prepared(keys: list[str]) -> dict[Key, str]:
            texts = filter(None, (macros.expand(key).strip() for key in keys))
            return {make_key(text, bool(entry.case_sensitive), entry.whole_words is not False): text for text in texts}

        has_decorators = entry.content.startswith("@@")
        return Rule(
            entry=entry,
            ref=f"{self.id}.{entry.uid}",
            body=entry.body if has_decorators else entry.content,
            keys=prepared(entry.keys),
            secondary=list(prepared(entry.secondary_keys)) if entry.selective else [],
            scan_depth=self._depth(entry),
            groups=list(dict.fromkeys(filter(None, map(str.strip, entry.group.split(","))))),
            decorated=has_decorators and "@@activate" in entry.decorators,
            recursable=self._recursive and not entry.exclude_recursion,
            conditional=bool(entry.triggers or entry.delay or entry.character_filter),
            precedence=(-entry.order, entry.uid),
        )
