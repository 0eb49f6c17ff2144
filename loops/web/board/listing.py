"""What the board shows: one page of the tasks that pass its filters, and the banners above them."""

from functools import lru_cache
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.http import QueryDict
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.engine.process import scheduler_is_late
from loops.models import Run, Task
from loops.teams.spending import limit_reached, next_day_begins
from loops.templatetags import figures
from loops.templatetags.prose import glimpse
from loops.wording import translated

PAGE_SIZE = 40
_LARGE = ("prompt", "task_list", "last_run__input", "last_run__reply", "last_run__capsule")
_in_brief = lru_cache(1000)(glimpse)  # every open board draws the same rows again and again


def listing(actor: Actor, query: QueryDict) -> dict[str, Any]:
    history = query.get("status") == Task.Status.STOPPED
    found = _filtered(actor, query).order_by("-stopped_at" if history else "-created_at")
    # Ids first, so that only one page's rows are joined and read.
    page = Paginator(found.values_list("pk", flat=True), PAGE_SIZE).get_page(query.get("page"))
    ids = list(page)
    rows = Task.objects.select_related("owner", "last_run").defer(*_LARGE)
    tasks = rows.annotate(opening=Left("prompt", 200), result=Left("last_run__reply", 160)).in_bulk(ids)
    # Open runs are few. Naming the team or the tasks would make the database read all of their runs.
    going = going_by_task(Run.objects.all())
    return {
        "page": page,
        "rows": [
            {"task": task, "going": going.get(pk), "usage": usage_of(task), "result": _in_brief(task.result or "")}
            for pk in ids
            if (task := tasks.get(pk))
        ],
        "history": history,
        "filtered": bool(query.get("q") or query.get("mine") or query.get("status") in Task.LIVE),
    }


def going_by_task(runs: QuerySet[Run]) -> dict[str | None, str]:
    """What each task's oldest open run is doing: queued, running, or waiting for approval."""
    rows = sorted(runs.filter(status__in=Run.OPEN).values_list("pk", "task_id", "status", "waiting"), reverse=True)
    return {task_id: "waiting" if waiting else status for _pk, task_id, status, waiting in rows}


def _filtered(actor: Actor, query: QueryDict) -> QuerySet[Task]:
    status = query.get("status")
    tasks = actor.all(Task).filter(status__in=[status] if status in Task.Status.values else Task.LIVE)
    if query.get("mine"):
        tasks = tasks.filter(owner=actor.user)
    if text := query.get("q", "").strip()[:200]:
        tasks = tasks.filter(
            Q(prompt__icontains=text)
            | Q(pk__istartswith=text)
            | Q(watch_url__icontains=text)
            | Q(owner__username__iexact=text)
        )
    return tasks


def usage_of(task: Task) -> dict[str, Any]:
    """`3/10 turns · 12.5/50 credits`, and how full the nearer cap is."""
    pairs = ((task.turns_used, task.max_turns, str), (task.microcredits, task.max_microcredits, figures.credits))
    turns, credits = (f"{show(used)}/{show(cap)}" if cap else show(used) for used, cap, show in pairs)
    shares = [used / cap for used, cap, _show in pairs if cap]
    template = _("%(turns)s turn · %(credits)s credits") if turns == "1" else _("%(turns)s turns · %(credits)s credits")
    label = template % {"turns": turns, "credits": credits}
    return {"label": label, "share": max(shares, default=0), "whole": 1 if shares else None}


def banners(actor: Actor) -> dict[str, Any]:
    why = limit_reached(actor.team)
    return {
        "limit": why and translated(why),
        "next_day": next_day_begins(actor.team),
        "scheduler_is_late": scheduler_is_late(),
    }
