"""A draft's changes as its author reviews them, with a mark on those that cost more or act on the world."""

from dataclasses import dataclass
from typing import Any

from loops.agent.tool import Effect
from loops.engine.job import preset_for
from loops.llm import prices
from loops.llm.types import Usage
from loops.models import Team
from loops.profiles import labels
from loops.profiles.versions import changes, offered
from loops.teams.connections import find_endpoint
from loops.text import estimate_tokens
from studio.fields import TEXTS
from studio.models import Draft

NOTABLE_TOKENS = 200  # that a text must add to every request before it is marked
_TYPICAL_ROUND = Usage(3000, 0, 300)


@dataclass(frozen=True)
class Change:
    team: Team
    field: str
    before: Any
    after: Any
    dropped: bool = False

    @property
    def in_words(self) -> labels.Change:
        return labels.described(self.team, [(self.field, self.before, self.after)])[0]

    @property
    def acts(self) -> bool:
        if not (self.field.startswith("tools.") and self.after):
            return False
        acting = (each for each in offered(self.team).values() if each.effect is Effect.OUTSIDE)
        return any(self.field == f"tools.{each.namespace}.{each.verb}" for each in acting)

    @property
    def costs_more(self) -> bool:
        before, after = self.before, self.after
        match self.field:
            case "max_rounds" | "wall_clock_budget_ms":
                return after > before
            case "output":
                return after == "capsule"  # the reply is one more request
            case "connection":
                return self._price(after) > self._price(before)
            case "preset":
                presets = (preset_for(self.team, each) for each in (before, after))
                before, after = (each.opening + each.closing for each in presets)
            case _ if self.field not in TEXTS:
                return False
        return estimate_tokens(after) - estimate_tokens(before) >= NOTABLE_TOKENS

    def _price(self, connection_id: int | None) -> int:
        endpoint = find_endpoint(self.team, connection_id)
        return prices.charge(endpoint, _TYPICAL_ROUND).microcredits if endpoint and endpoint.wire != "demo" else 0


def review(draft: Draft) -> list[Change]:
    return [Change(draft.team, *each) for each in changes(draft.before, draft.after)]


def dropped(draft: Draft) -> list[Change]:
    found = []
    for field, value in draft.dropped.items():
        before = draft.base
        for name in field.split(".", 2):
            before = (before or {}).get(name, False)
        if before != value:
            found.append(Change(draft.team, field, before, value, dropped=True))
    return found
