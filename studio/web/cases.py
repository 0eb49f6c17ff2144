"""A profile's test cases: on a page of their own, and on a draft's Replay tab."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from loops.models import Profile, Role, Run
from loops.web.pages import PageRequest, go_to, page, posted, shown_on, status_of
from studio import cases
from studio.models import Case
from studio.web import parts
from studio.web.forms import ExpectationsForm


@page()
def index(request: PageRequest, profile_id: int) -> HttpResponse:
    profile = request.actor.find(Profile, profile_id)
    return render(request, "studio/cases.html", {"profile": profile} | parts.cases_of(request.actor, profile.pk))


@page("POST")
def pin(request: PageRequest) -> HttpResponse:
    case = cases.pin(request.actor, request.actor.find(Run, request.POST.get("run")))
    messages.success(request, _("The run is pinned as a test case."))
    if "stay" in request.POST:
        return HttpResponseClientRefresh()
    return go_to(request, f"/studio/profiles/{case.profile_id}/cases")


@page("GET", "POST")
def edit(request: PageRequest, case_id: int) -> HttpResponse:
    actor = request.actor
    case = actor.find(Case, case_id)
    actor.require(Role.EDITOR)
    form = ExpectationsForm(posted(request), case, cases.tool_names(actor))
    if form.is_valid():
        with shown_on(form):
            cases.expect(actor, case, form.cleaned_data)
            return HttpResponseClientRefresh()
    return render(request, "studio/case.html", {"case": case, "form": form}, status=status_of(form))


@page("POST")
def unpin(request: PageRequest, case_id: int) -> HttpResponse:
    cases.unpin(request.actor, request.actor.find(Case, case_id))
    return HttpResponseClientRefresh()
