"""What a team spent over a range of its local days: by day, task, member and model, and as a spreadsheet."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Left
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.credits import as_text
from loops.errors import Refusal
from loops.models import DailyUsage, Task, TaskUsage, User
from loops.teams.spending import local_day

USUAL_DAYS, MOST_DAYS = 30, 366
TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
# In micro-credits. `spent` includes the estimated part, and leaves out the demo model's pretend credits.
_SUMS = {
    "spent": Sum("microcredits", filter=~Q(price_source="demo"), default=0),
    "estimated": Sum("microcredits", filter=Q(price_source="estimate"), default=0),
    "pretend": Sum("microcredits", filter=Q(price_source="demo"), default=0),
    **{name.removesuffix("_tokens"): Sum(name) for name in TOKENS},
}
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")

Row = dict[str, Any]


@dataclass
class Report:
    actor: Actor
    start: date
    end: date  # included

    @property
    def rows(self) -> QuerySet[DailyUsage]:
        return self.actor.all(DailyUsage).filter(day__range=(self.start, self.end))

    @property
    def task_rows(self) -> QuerySet[TaskUsage]:
        return self.actor.all(TaskUsage).filter(day__range=(self.start, self.end))

    @property
    def dates(self) -> list[date]:
        return [self.start + timedelta(days=ahead) for ahead in range((self.end - self.start).days + 1)]

    @cached_property
    def cells(self) -> list[Row]:
        """The sums for each day and model."""
        return [dict(row) for row in self.rows.values("day", "model").annotate(**_SUMS)]

    @property
    def total(self) -> Row:
        return _added(self.cells)

    @property
    def days(self) -> list[Row]:
        return sorted(self._by("day"), key=lambda row: row["day"])

    @property
    def models(self) -> list[Row]:
        return sorted(self._by("model"), key=lambda row: (-row["spent"], row["model"]))

    @cached_property
    def task_ids(self) -> list[str]:
        """The dearest first. A blank id stands for everything outside tasks."""
        sums: Any = self.task_rows.values("task_id").annotate(spent=_SUMS["spent"], pretend=_SUMS["pretend"])
        return list(sums.order_by("-spent", "-pretend", "task_id").values_list("task_id", flat=True))

    def tasks(self, ids: Sequence[str]) -> list[Row]:
        """`prompt` is None for a task that is gone, or whose chat the reader cannot see."""
        sums: Any = self.actor.all(TaskUsage).filter(day__in=self.dates, task_id__in=ids).values("task_id")
        rows, prompts = {row["task_id"]: row for row in sums.annotate(**_SUMS)}, self._prompts(pk__in=ids)
        return [rows[each] | {"prompt": prompts.get(each)} for each in ids]

    @property
    def members(self) -> list[Row]:
        """The sums for each member and kind of run, dearest first. A task's runs are its owner's."""
        sums: Any = self.rows.values("user_id", "kind").annotate(**_SUMS)
        names = self._names()
        return [
            row | {"member": names.get(row["user_id"])}
            for row in sums.order_by("-spent", "-pretend", "user_id", "kind")
        ]

    def as_csv(self) -> str:
        sheet = io.StringIO()
        writer = csv.writer(sheet)
        writer.writerow(
            ["day", "member", "kind", "task", "prompt", "model", "price_source", *TOKENS, "credits", "demo_credits"]
        )
        prompts, members = self._prompts(pk__in=self.task_rows.values("task_id")), self._names()
        keys = ("day", "task_id", "model", "price_source", "user_id", "kind")
        rows = self.task_rows.order_by(*keys).values_list(*keys, *TOKENS, "microcredits")
        for day, task, model, source, user, kind, *tokens, micro in rows:
            amounts = (0, as_text(micro)) if source == "demo" else (as_text(micro), 0)
            # With its prefix, an id such as 12e45678 is not taken for a number.
            names = (members.get(user, ""), kind, task and f"task {task}", prompts.get(task, ""), model)
            writer.writerow([day, *map(_as_cell, names), source, *tokens, *amounts])
        return sheet.getvalue()

    def _prompts(self, **which: Any) -> dict[str, str]:
        return dict(self.actor.all(Task).filter(**which).values_list("pk", Left("prompt", 120)))

    def _names(self) -> dict[int, str]:
        return dict(User.objects.filter(pk__in=self.rows.values("user_id")).values_list("pk", "username"))

    def _by(self, key: str) -> list[Row]:
        groups = defaultdict(list)
        for cell in self.cells:
            groups[cell[key]].append(cell)
        return [{key: value, **_added(cells)} for value, cells in groups.items()]


def report(actor: Actor, start: date | None = None, end: date | None = None) -> Report:
    """By default, the thirty days that end today."""
    end = end or local_day(actor.team)
    start = start or date.fromordinal(max(end.toordinal() - USUAL_DAYS + 1, 1))
    if start > end:
        raise Refusal(_("The range ends before it starts."), "bad_range")
    if (end - start).days >= MOST_DAYS:
        raise Refusal(_("A range can cover %(limit)s days at most.") % {"limit": MOST_DAYS}, "bad_range")
    return Report(actor, start, end)


def _added(cells: list[Row]) -> Row:
    return {name: sum(int(cell[name]) for cell in cells) for name in _SUMS}


def _as_cell(text: str) -> str:
    """One line that no spreadsheet runs as a formula, even one that splits cells at semicolons."""
    parts = " ".join(text.split()).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_SIGNS) else part for part in parts)
