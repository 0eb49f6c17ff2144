"""The usage page and its CSV."""

from collections import defaultdict
from datetime import timedelta

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from loops.errors import Refusal
from loops.models import Run
from loops.teams.spending import local_day, spent_today
from loops.teams.usage import Report, report
from loops.web.pages import PageRequest, page, page_of, shown_on, status_of

# How many days ago each begins and ends.
SPANS = (
    (gettext_lazy("Today"), 0, 0),
    (gettext_lazy("Yesterday"), 1, 1),
    (gettext_lazy("7 days"), 6, 0),
    (gettext_lazy("30 days"), 29, 0),
)
TASKS_A_PAGE = 20
USES = {**dict(Run.Kind.choices), "": gettext_lazy("connection test")}


class RangeForm(forms.Form):
    start = forms.DateField(required=False)
    end = forms.DateField(required=False)


@page()
def usage(request: PageRequest) -> HttpResponse:
    actor, form = request.actor, RangeForm(request.GET)
    shown = report(actor)
    if form.is_valid():
        with shown_on(form):
            shown = report(actor, **form.cleaned_data)
    today = local_day(actor.team)
    tasks = page_of(request, shown.task_ids, TASKS_A_PAGE)
    context = {
        "form": form,
        "report": shown,
        "total": shown.total,
        "today": spent_today(actor.team),
        "spans": [(name, today - timedelta(first), today - timedelta(last)) for name, first, last in SPANS],
        "labels": [date_format(day, pgettext("a short date, in Django's format", "M j")) for day in shown.dates],
        "series": _by_model(shown),
        "page": tasks,
        "tasks": shown.tasks(list(tasks)),
        "members": [row | {"use": USES.get(row["kind"], row["kind"])} for row in shown.members],
    }
    return render(request, "board/usage.html", context, status=status_of(form))


def _by_model(shown: Report) -> dict[str, list[int]]:
    days = len(shown.dates)
    series: dict[str, list[int]] = defaultdict(lambda: [0] * days)
    for cell in sorted(shown.cells, key=lambda cell: cell["model"]):
        amounts = {
            "%(model)s": cell["spent"] - cell["estimated"],
            _("%(model)s (estimate)"): cell["estimated"],
            _("%(model)s (pretend)"): cell["pretend"],
        }
        for name, amount in amounts.items():
            if amount:
                series[name % cell][(cell["day"] - shown.start).days] = int(amount)
    return dict(series)


@page()
def usage_csv(request: PageRequest) -> HttpResponse:
    form = RangeForm(request.GET)
    if not form.is_valid():
        raise Refusal(_("Write each date as year, month and day: 2030-01-31."), "bad_range")
    shown = report(request.actor, **form.cleaned_data)
    name = {"Content-Disposition": f'attachment; filename="qloop-usage-{shown.start}-{shown.end}.csv"'}
    # Without the byte order mark, Excel reads UTF-8 as the machine's own code page.
    return HttpResponse(shown.as_csv().encode("utf-8-sig"), "text/csv; charset=utf-8", headers=name)
