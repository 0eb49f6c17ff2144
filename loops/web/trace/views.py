import secrets
from typing import Any

import orjson
from django.http import HttpResponse
from django.shortcuts import render

from loops.engine.closing import cancel_run
from loops.engine.export import trace_lines
from loops.models import Run
from loops.web.pages import PageRequest, page
from loops.web.trace.listing import listing
from loops.web.trace.panel import pending_approvals, read_panel

MOST_RAW_CHARACTERS = 400_000


@page()
def runs(request: PageRequest) -> HttpResponse:
    filters = {"statuses": Run.Status.choices, "kinds": Run.Kind.choices}
    return render(request, "trace/runs.html", listing(request.actor, request.GET) | filters)


def _panel(request: PageRequest, run_id: int) -> dict[str, Any]:
    run = request.actor.find(Run, run_id)
    return read_panel(run.pk) | {
        "panel": f"trace-{secrets.token_hex(4)}",
        "can_edit": request.actor.can_edit,
        "approvals": [] if run.ended else pending_approvals(request.actor, run.pk),
        "draft": run.input.get("draft"),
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
