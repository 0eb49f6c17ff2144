"""The settings page for saved prompts and the team's task list."""

from django import forms
from django.contrib import messages
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.models import Role, SavedPrompt
from loops.scheduling import saved_prompts
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on, status_of

HERE = "/settings/prompts"


class PromptForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), help_text=gettext_lazy("One word: triage becomes /triage."))
    text = forms.CharField(label=gettext_lazy("Prompt"), widget=forms.Textarea({"rows": 8}))


class TaskListForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("What to work through"), required=False, widget=forms.Textarea({"rows": 8})
    )


@page("GET", "POST")
def prompts(request: PageRequest) -> HttpResponse:
    actor = request.actor
    form = TaskListForm(posted(request), initial={"text": actor.team.task_list}, auto_id="list_%s")
    if form.is_valid():
        with shown_on(form):
            saved_prompts.set_task_list(actor, form.cleaned_data["text"])
            messages.success(request, _("The task list is saved. Each task reads it at its next run."))
            return go_to(request, HERE)
    saved = actor.all(SavedPrompt).defer("text").annotate(opening=Left("text", 200)).order_by("name")
    context = {"form": form, "page": page_of(request, saved)}
    return render(request, "board/prompts.html", context, status=status_of(form))


@page("GET", "POST")
def edit_prompt(request: PageRequest, prompt_id: int | None = None) -> HttpResponse:
    prompt = None if prompt_id is None else request.actor.find(SavedPrompt, prompt_id)
    request.actor.require(Role.EDITOR)
    form = PromptForm(posted(request), initial={"name": prompt.name, "text": prompt.text} if prompt else None)
    if form.is_valid():
        with shown_on(form):
            saved = saved_prompts.save_prompt(request.actor, prompt=prompt, **form.cleaned_data)
            messages.success(request, _("/%(name)s is saved.") % {"name": saved.name})
            return go_to(request, HERE)
    return render(request, "board/prompt.html", {"form": form}, status=status_of(form))


@page("POST")
def delete_prompt(request: PageRequest, prompt_id: int) -> HttpResponse:
    saved_prompts.delete_prompt(request.actor, request.actor.find(SavedPrompt, prompt_id))
    return go_to(request, HERE)
