"""What a test case asks of a run."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from loops.credits import to_credits
from loops.models import Run
from loops.text import fold

Texts = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]], Field(max_length=20)
]
_LABELS = {
    "completes": _("completes"),
    "calls": _("calls %(wanted)s"),
    "avoids": _("avoids %(wanted)s"),
    "contains": _("says “%(wanted)s”"),
    "max_rounds": _("rounds ≤ %(wanted)s"),
    "max_credits": _("credits ≤ %(wanted)s"),
}


class Check(NamedTuple):
    name: str
    wanted: Any
    met: bool | None = None  # None: the run says nothing about it

    @property
    def label(self) -> str:
        return str(_LABELS[self.name]) % {"wanted": self.wanted}


class Expectations(BaseModel):
    model_config = ConfigDict(extra="forbid")

    completes: bool = True
    calls: Texts = []
    avoids: Texts = []
    contains: Texts = []
    max_rounds: int | None = Field(None, ge=1, le=50)
    max_credits: float | None = Field(None, gt=0, le=1_000_000)

    def checks(self) -> Iterator[Check]:
        for name, wanted in self:
            yield from (Check(name, each) for each in (wanted if isinstance(wanted, list) else [wanted]) if each)

    def judged(self, run: Run, called: Collection[str]) -> list[Check]:
        text = fold(f"{run.capsule}\n{run.reply}")
        rules: dict[str, Any] = {
            "completes": lambda wanted: run.status == Run.Status.COMPLETED,
            "calls": lambda tool: tool in called,
            "avoids": lambda tool: tool not in called,
            "contains": lambda words: fold(words) in text,
            "max_rounds": lambda most: run.rounds <= most,
            "max_credits": lambda most: to_credits(run.microcredits) <= Decimal(str(most)),
        }
        return [check._replace(met=rules[check.name](check.wanted)) for check in self.checks()]


def is_telling(run: Run) -> bool:
    """Whether its end is the profile's doing. One that was stopped, or that its provider failed, proves nothing."""
    return run.status in (Run.Status.COMPLETED, Run.Status.BUDGET_EXHAUSTED) or run.reason == "agent"
