import secrets
from typing import Any

import orjson
from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from loops.engine.closing import cancel_run
from loops.engine.export import trace_lines
from loops.models import Run
from loops.web.pages import PageRequest, page
from loops.web.trace.panel import pending_approvals, read_panel

PAGE_SIZE = 30
MOST_RAW_CHARACTERS = 400_000
LARGEST_ID = 2**63 - 1


class RunFilter(forms.Form):
    status = forms.ChoiceField(choices=Run.Status.choices, required=False)
    kind = forms.ChoiceField(choices=Run.Kind.choices, required=False)
    task = forms.CharField(max_length=8, required=False)
    chat = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    before = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    after = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)


@page()
def runs(request: PageRequest) -> HttpResponse:
    """Pages go by id, so that none counts or skips a hundred thousand rows, or shifts as runs arrive."""
    form = RunFilter(request.GET)
    valid = form.is_valid()
    given = {name: value for name, value in form.cleaned_data.items() if value}
    before, after = given.pop("before", None), given.pop("after", None)
    found = request.actor.all(Run).filter(**given) if valid else Run.objects.none()
    if after:
        found = found.filter(pk__gt=after).order_by("id")
    else:
        found = found.filter(pk__lt=before or LARGEST_ID).order_by("-id")
    ids = list(found.values_list("pk", flat=True)[: PAGE_SIZE + 1])
    more = len(ids) > PAGE_SIZE
    rows = Run.objects.filter(pk__in=ids[:PAGE_SIZE]).select_related("chat").order_by("-id")
    context = {
        "runs": list(rows.defer("input", "capsule", "chat__foreign", "chat__lore_timers")),
        "given": given,
        "filtered": bool(request.GET),
        "has_newer": more if after else bool(before),
        "has_older": bool(after) or more,
        "statuses": Run.Status.choices,
        "kinds": Run.Kind.choices,
    }
    return render(request, "trace/runs.html", context)


def _panel(request: PageRequest, run_id: int) -> dict[str, Any]:
    run = request.actor.find(Run, run_id)
    return read_panel(run.pk) | {
        "panel": f"trace-{secrets.token_hex(4)}",
        "can_edit": request.actor.can_edit,
        "approvals": [] if run.ended else pending_approvals(request.actor, run.pk),
        "for_studio": request.actor.can_edit and run.trace_kept and run.kind in (Run.Kind.CHAT, Run.Kind.TASK),
    }


@page()
def run_page(request: PageRequest, run_id: int) -> HttpResponse:
    return render(request, "trace/run.html", _panel(request, run_id))


@page()
def panel(request: PageRequest, run_id: int) -> HttpResponse:
    return render(request, "trace/panel.html", _panel(request, run_id))


@page()
def raw(request: PageRequest, run_id: int) -> HttpResponse:
    shown, size = [], 0
    for line in trace_lines(request.actor.find(Run, run_id)):
        if (size := size + len(line)) > MOST_RAW_CHARACTERS:
            break
        shown.append(orjson.dumps(orjson.loads(line), option=orjson.OPT_INDENT_2).decode())
    return render(request, "trace/raw.html", {"json": "\n".join(shown), "cut": size > MOST_RAW_CHARACTERS})


@page()
def download(request: PageRequest, run_id: int) -> HttpResponse:
    lines = trace_lines(request.actor.find(Run, run_id))
    headers = {"Content-Disposition": f'attachment; filename="run-{run_id}.jsonl"'}
    return HttpResponse(lines, "application/jsonl; charset=utf-8", headers=headers)


@page("POST")
def stop(request: PageRequest, run_id: int) -> HttpResponse:
    cancel_run(request.actor, request.actor.find(Run, run_id))
    return HttpResponse(status=204)
