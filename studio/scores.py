"""A replay's table. Runs are judged when it is read, so a changed expectation needs no new replay."""

from dataclasses import dataclass

from loops.access import Actor
from loops.models import Run
from studio.expectations import Check, Expectations, is_telling
from studio.models import Case, Replay, Result


@dataclass(frozen=True)
class Side:
    run: Run
    checks: list[Check]

    @property
    def passed(self) -> bool | None:
        """None when nothing was expected, or the run has proved nothing."""
        return all(check.met for check in self.checks) if self.checks and is_telling(self.run) else None


@dataclass(frozen=True)
class Row:
    case: Case
    current: Side
    proposed: Side

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.current, self.proposed


@dataclass(frozen=True)
class Score:
    passed: int
    expected: int  # the cases that expect anything
    checks_met: int
    rounds: int
    microcredits: int

    @classmethod
    def of(cls, sides: list[Side]) -> Score:
        return cls(
            sum(bool(side.passed) for side in sides),
            sum(bool(side.checks) for side in sides),
            sum(bool(check.met) for side in sides for check in side.checks),
            sum(side.run.rounds for side in sides),
            sum(side.run.microcredits for side in sides),
        )

    @property
    def passes(self) -> bool:
        return 0 < self.passed == self.expected


@dataclass(frozen=True)
class Table:
    replay: Replay
    rows: list[Row]

    @property
    def runs(self) -> set[Run]:
        return {side.run for row in self.rows for side in row.sides}

    @property
    def runs_ended(self) -> int:
        return sum(run.ended for run in self.runs)

    @property
    def ended(self) -> bool:
        return all(run.ended for run in self.runs)

    @property
    def current(self) -> Score:
        return Score.of([row.current for row in self.rows])

    @property
    def proposed(self) -> Score:
        return Score.of([row.proposed for row in self.rows])

    @property
    def scores(self) -> tuple[Score, Score]:
        return self.current, self.proposed

    @property
    def dearest(self) -> int:
        return max(1, *(score.microcredits for score in self.scores))

    @property
    def longest(self) -> int:
        return max(1, *(score.rounds for score in self.scores))


def table(actor: Actor, replay: Replay) -> Table:
    """Only the cases that the actor may still read."""
    results = replay.results.filter(case__in=actor.all(Case)).select_related("case", "run").defer("case__recording")
    pairs: dict[Case, dict[str, Side]] = {}
    for result in results.order_by("pk"):
        pairs.setdefault(result.case, {})[result.side] = _side(result)
    return Table(replay, [Row(case, **sides) for case, sides in pairs.items() if len(sides) == 2])


def _side(result: Result) -> Side:
    expectations, run = Expectations.model_validate(result.case.expectations), result.run
    return Side(run, expectations.judged(run, result.called) if is_telling(run) else list(expectations.checks()))
