"""Making and editing a task through the form, with its live preview."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from loops.errors import Refusal
from loops.models import Chat, Role, Task
from loops.scheduling.blanks import create_in_new_chat
from loops.scheduling.line import compose
from loops.scheduling.plans import likely_daily_cost, plan
from loops.scheduling.tasks import edit_task
from loops.validation import FieldRefusal
from loops.web.board.board import show_saved
from loops.web.board.task import find_task
from loops.web.board.task_form import TaskForm
from loops.web.pages import PageRequest, page, posted, shown_on, status_of


def _form_page(request: PageRequest, form: TaskForm, task: Task | None = None) -> HttpResponse:
    return render(request, "board/form.html", {"form": form, "task": task}, status=status_of(form))


@page("GET", "POST", role=Role.EDITOR)
def new(request: PageRequest) -> HttpResponse:
    like = find_task(request.actor, request.GET["like"]) if request.GET.get("like") else None
    form = TaskForm(request.actor, posted(request), like=like)
    if form.is_valid():
        with shown_on(form), form.naming_the_field():
            profile = form.cleaned_data["profile"]
            made = create_in_new_chat(request.actor, form.blanks, profile and profile.pk)
            assert made.task
            return show_saved(request, made.task, made.notices)
    return _form_page(request, form)


@page("GET", "POST")
def edit(request: PageRequest, task_id: str) -> HttpResponse:
    task = find_task(request.actor, task_id)
    request.actor.require(Role.EDITOR)
    form = TaskForm(request.actor, posted(request), like=task, editing=True)
    if form.is_valid():
        with shown_on(form), form.naming_the_field():
            text, prompt = compose(**form.blanks), form.blanks["prompt"]
            notices = edit_task(
                request.actor, task, text, prompt=prompt, keep_lifetime=form.keeps_lifetime, seen=form.seen
            )
            return show_saved(request, task, notices)
    return _form_page(request, form, task)


@page("POST")
def preview(request: PageRequest, task_id: str = "") -> HttpResponse:
    task = find_task(request.actor, task_id) if task_id else None
    request.actor.require(Role.EDITOR)
    form = TaskForm(request.actor, request.POST, editing=bool(task))
    context: dict[str, Any] = {}
    if form.is_valid():
        chat = task.chat if task else Chat(team=request.actor.team, profile=form.cleaned_data["profile"])
        try:
            with form.naming_the_field():
                text, kept = compose(**form.blanks), task if form.keeps_lifetime else None
                planned = plan(request.actor, text, chat, prompt=form.blanks["prompt"], lifetime_of=kept)
            context = {"plan": planned, "daily_cost": likely_daily_cost(planned.line, chat)}
        except Refusal as refusal:
            reasons = refusal.problems.values() if isinstance(refusal, FieldRefusal) else [refusal.message]
            context = {"error": " ".join(reasons)}
    return render(request, "chat/preview.html", context)
