"""Macros in cards, lore and presets, by plain substitution: nothing in a user's text is ever run.

    macros = Macros(char="Mira", user="Ann", values={"description": card.description})
    macros.expand(card.system_prompt, original=own_prompt)

Names ignore case. A macro that is unknown, or has no value here, stays as it was written.
"""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

_MACRO = re.compile(r"\{\{((?:[^{}]|\{\{\w+\}\})*+)\}\}|<(bot|char|user)>", re.IGNORECASE)
_TRIM = re.compile(r"\{\{trim\}\}", re.IGNORECASE)
_CHOICE = re.compile(r"(random|pick|roll)(?: ?(::|:)| )(.*)", re.IGNORECASE | re.DOTALL)
_DICE = re.compile(r"(?:(\d{0,2})d)?([1-9]\d{0,5})([+-]\d{1,6})?", re.IGNORECASE)
_TIMES = {"time": "%H:%M", "isotime": "%H:%M", "date": "%B %d, %Y", "isodate": "%Y-%m-%d", "weekday": "%A"}
# A card could repeat {{description}} until memory runs out. Past this growth, macros stay as written.
MAX_GROWTH = 1_000_000


@dataclass(frozen=True)
class Macros:
    char: str = ""
    user: str = ""
    # Any others, by lower-case name: description, personality, scenario, persona, lastmessage, outlet::NAME …
    values: Mapping[str, str] = field(default_factory=dict)
    now: datetime | None = None  # in the team's zone, for {{time}}, {{date}} and their kin
    rng: random.Random | None = None  # for {{random}} and {{roll}}

    def expand(self, text: str, original: str = "") -> str:
        """`original` is what {{original}} stands for: the app's own prompt, in a card's two prompt fields."""
        if "{{" not in text and "<" not in text:
            return text
        return self._substitute(text, {"original": original, **self.values})

    def _substitute(self, text: str, values: Mapping[str, str]) -> str:
        room = MAX_GROWTH

        def replace(match: re.Match[str]) -> str:
            nonlocal room
            macro = (match[2] or match[1]).strip()
            value = self._value(macro, values) if room > 0 else None
            if value is None:
                return match[0]
            room -= max(len(value), len(values.get(macro.lower(), "")))
            return value

        pieces = _TRIM.split(text)
        for index in range(len(pieces) - 1):
            pieces[index], pieces[index + 1] = pieces[index].rstrip("\r\n"), pieces[index + 1].lstrip("\r\n")
        return _MACRO.sub(replace, "".join(pieces))

    def _value(self, macro: str, values: Mapping[str, str]) -> str | None:
        name = macro.lower()
        if name in values:
            # A value may hold names and outlets, but no other value, so none can take in itself.
            outlets = {key: text for key, text in values.items() if key.startswith("outlet::")}
            return self._substitute(values[name], {} if name in outlets else outlets)
        if name in ("char", "bot", "group", "charifnotgroup"):
            return self.char or None
        if name == "user":
            return self.user or None
        if name == "newline":
            return "\n"
        if name == "noop" or name.startswith(("//", "comment:", "outlet::")):
            return ""
        if name in _TIMES and self.now:
            return self.now.strftime(_TIMES[name])
        if choice := _CHOICE.fullmatch(macro):
            return self._choose(choice[1].lower(), choice[2], choice[3])
        return None

    def _choose(self, name: str, separator: str | None, body: str) -> str | None:
        rng = random.Random(body) if name == "pick" else self.rng  # a pick is the same on every turn
        if rng is None:
            return None
        if name != "roll":
            return self._substitute(rng.choice(body.split("::" if separator == "::" else ",")).strip(), {})
        if dice := _DICE.fullmatch(body.strip()):
            return str(sum(rng.randint(1, int(dice[2])) for _ in range(int(dice[1] or 1))) + int(dice[3] or 0))
        return None
