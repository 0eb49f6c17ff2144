"""Starting a trial, a replay or an improvement from a draft's page."""

from django.http import HttpResponse
from django.shortcuts import render

from loops.models import Chat, Role
from loops.web.pages import PageRequest, page, posted, shown_on, status_of
from studio import cases, improving, replays, trials
from studio.models import Draft
from studio.web.drafts import done
from studio.web.forms import GoalForm


@page("POST")
def start_trial(request: PageRequest, draft_id: int) -> HttpResponse:
    actor, given = request.actor, request.POST
    draft, chat = actor.find(Draft, draft_id), actor.find(Chat, given["chat"]) if given.get("chat") else None
    run = trials.try_draft(actor, draft, given.get("prompt", ""), chat)
    return render(request, "studio/parts/panel.html", {"run_id": run.pk})


@page("POST")
def start_replay(request: PageRequest, draft_id: int) -> HttpResponse:
    replays.replay(request.actor, request.actor.find(Draft, draft_id))
    return done()


@page("GET", "POST")
def improve(request: PageRequest, draft_id: int) -> HttpResponse:
    actor = request.actor
    draft = actor.find(Draft, draft_id)
    actor.require(Role.EDITOR)
    form = GoalForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            improving.improve(actor, draft, **form.cleaned_data)
            return done()
    cost = replays.likely_cost(draft, cases.cases_of(actor, draft.profile_id))
    context = {"draft": draft, "form": form, "cost": cost, "attempts": improving.MAX_ATTEMPTS}
    return render(request, "studio/improve.html", context, status=status_of(form))
