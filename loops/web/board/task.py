"""One task's page: its state, its runs, its history and its notifications."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models.functions import Left
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.chat.turn import version_for
from loops.models import Approval, Run, Task
from loops.templatetags.figures import credits, duration
from loops.web.board.listing import going_by_task
from loops.web.pages import PageRequest, page

IN_STRIP, IN_TABLE, RECORDS, DELIVERIES = 60, 8, 15, 8


def find_task(actor: Actor, task_id: str) -> Task:
    return actor.find(Task, task_id, "owner", "chat", "notifier")


def details(actor: Actor, task: Task, query: QueryDict) -> dict[str, Any]:
    newest = task.runs.defer("input", "capsule", "reply").annotate(result=Left("reply", 160)).order_by("-id")
    runs = list(newest[:IN_STRIP])
    records = task.records.select_related("user").order_by("-id")
    asked = actor.all(Approval).filter(run__task=task, status=Approval.Status.PENDING)
    task.chat.team = actor.team
    return {
        "task": task,
        "version": version_for(task.chat),
        "going": (going := going_by_task(task.runs.all()).get(task.pk)),
        "approvals": list(asked.order_by("id")) if going == "waiting" else [],
        "latest": task.runs.filter(pk=task.last_run_id or 0).defer("input", "capsule").first(),
        "demo": any(run.demo for run in runs),
        "runs": runs[:IN_TABLE],
        "strip": [(run.status, f"/runs/{run.pk}", _in_brief(run)) for run in reversed(runs)],
        "records": Paginator(records.exclude(kind="result"), RECORDS).get_page(query.get("page")),
        "deliveries": task.deliveries.select_related("notifier").order_by("-id")[:DELIVERIES],
    }


def _in_brief(run: Run) -> str:
    moment = f"{timezone.localtime(run.started_at or run.due_at):%Y-%m-%d %H:%M}"
    if not run.ended:
        return moment
    return " · ".join(
        [moment, _("%(count)s credits") % {"count": credits(run.microcredits)}, duration(run.duration_ms)]
    )


@page()
def task_page(request: PageRequest, task_id: str) -> HttpResponse:
    return render(request, "board/task.html", details(request.actor, find_task(request.actor, task_id), request.GET))
