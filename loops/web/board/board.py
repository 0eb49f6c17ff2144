"""The board, and what its rows' buttons and keys do."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.db import in_thread
from loops.errors import Conflict
from loops.later import Later
from loops.models import Role, Task
from loops.scheduling import blanks, line, tasks
from loops.validation import FieldRefusal
from loops.web.board.listing import banners, listing, usage_of
from loops.web.pages import PageRequest, go_to, page, posted, shown_on, status_of

CAPS = {
    "max_turns": (gettext_lazy("Turn cap"), line.parse_turns),
    "max_credits": (gettext_lazy("Credit cap"), line.parse_credits),
}


class CapForm(forms.Form):
    cap = forms.CharField(
        required=False,
        help_text=gettext_lazy("Leave it empty for no cap. A cap that is already used up stops the task."),
        widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
    )


def _task_to_change(request: PageRequest, task_id: str) -> Task:
    task = request.actor.find(Task, task_id)
    request.actor.require(Role.EDITOR)
    return task


def _told(request: PageRequest, text: str) -> HttpResponse:
    """A toast. The page itself changes through its socket."""
    return render(request, "board/told.html", {"text": text})


@page()
def board(request: PageRequest) -> HttpResponse:
    return render(request, "board/board.html", listing(request.actor, request.GET) | banners(request.actor))


@page("GET", "POST")
def edit_cap(request: PageRequest, task_id: str, cap: str) -> HttpResponse:
    task = _task_to_change(request, task_id)
    label, read = CAPS[cap]
    form = CapForm(posted(request), initial={"cap": blanks.caps_of(task)[cap]})
    form.fields["cap"].label = label
    if form.is_valid():
        with shown_on(form):
            try:
                value = read(typed) if (typed := form.cleaned_data["cap"]) else None
            except line.LineError as error:
                raise FieldRefusal({"cap": error.reason}) from None
            task = tasks.change_task(request.actor, task, tasks.TaskChange.model_validate({cap: value}))
            return _told(request, task.why_text if task.status == Task.Status.STOPPED else _("The cap is saved."))
    context = {"form": form, "task": task, "title": label, "usage": usage_of(task)}
    return render(request, "board/cap.html", context, status=status_of(form))


@page("POST")
def set_paused(request: PageRequest, task_id: str, paused: bool) -> HttpResponse:
    task = tasks.change_task(request.actor, request.actor.find(Task, task_id), tasks.TaskChange(paused=paused))
    return _told(request, task.why_text or _("Task %(id)s is active again.") % {"id": task.pk})


@page("POST")
def run_now(request: PageRequest, task_id: str) -> Later:
    task = request.actor.find(Task, task_id)

    async def fire() -> HttpResponse:
        run = await tasks.run_now(request.actor, task, force=True)
        if not run:
            raise Conflict(_("Task %(id)s was busy or paused, so no run started.") % {"id": task.pk})
        return await in_thread(_told, request, _("Task %(id)s is starting a run.") % {"id": task.pk})

    return Later(fire)


@page("GET", "POST")
def delete(request: PageRequest, task_id: str) -> HttpResponse:
    task = _task_to_change(request, task_id)
    if request.method == "GET":
        return render(request, "board/delete.html", {"task": task})
    tasks.delete_task(request.actor, task)
    return _told(request, _("Task %(id)s was deleted. It is in the history.") % {"id": task.pk})


@page("POST")
def start_again(request: PageRequest, task_id: str) -> HttpResponse:
    task = _task_to_change(request, task_id)
    if not blanks.can_start_as_it_was(task):
        return go_to(request, f"/tasks/new?like={task.pk}")
    made = blanks.start_again(request.actor, task)
    assert made.task
    return show_saved(request, made.task, made.notices)


def show_saved(request: PageRequest, task: Task, notices: list[str]) -> HttpResponse:
    for notice in notices:
        messages.warning(request, notice)
    return go_to(request, f"/tasks/{task.pk}")
