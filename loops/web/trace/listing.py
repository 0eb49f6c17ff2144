"""The list of runs. Pages go by id, so that none counts or skips a hundred thousand rows, or shifts as runs arrive."""

from typing import Any

from django import forms
from django.http import QueryDict

from loops.access import Actor
from loops.engine.closing import add_up_charges
from loops.models import Run

PAGE_SIZE = 30
LARGEST_ID = 2**63 - 1


class RunFilter(forms.Form):
    status = forms.ChoiceField(choices=Run.Status.choices, required=False)
    kind = forms.ChoiceField(choices=Run.Kind.choices, required=False)
    task = forms.CharField(max_length=8, required=False)
    chat = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    before = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    after = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)


def listing(actor: Actor, query: QueryDict) -> dict[str, Any]:
    form = RunFilter(query)
    valid = form.is_valid()
    given = {name: value for name, value in form.cleaned_data.items() if value}
    before, after = given.pop("before", None), given.pop("after", None)
    found = actor.all(Run).filter(**given) if valid else Run.objects.none()
    if after:
        found = found.filter(pk__gt=after).order_by("id")
    else:
        found = found.filter(pk__lt=before or LARGEST_ID).order_by("-id")
    ids = list(found.values_list("pk", flat=True)[: PAGE_SIZE + 1])
    more = len(ids) > PAGE_SIZE
    rows = Run.objects.filter(pk__in=ids[:PAGE_SIZE]).select_related("chat").order_by("-id")
    runs = list(rows.defer("input", "capsule", "chat__foreign", "chat__lore_timers"))
    for run in runs:
        if run.status == Run.Status.RUNNING:
            add_up_charges(run)
    return {
        "runs": runs,
        "given": given,
        "query": query,
        "filtered": bool(given or before or after or not valid),
        "has_newer": more if after else bool(before),
        "has_older": bool(after) or more,
    }
