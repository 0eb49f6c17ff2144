"""The ways into a team: the first-start link, an invitation, and the list of one's teams."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from loops.access import Actor
from loops.errors import NotFound
from loops.models import Membership, User
from loops.teams import first_start, founding, invitations
from loops.teams.accounts import new_user
from loops.web.accounts.forms import ClaimForm, JoinForm, NewTeamForm
from loops.web.accounts.signing import sign_in
from loops.web.pages import (
    PageRequest,
    go_to,
    open_page,
    page,
    posted,
    recognise,
    shown_on,
    status_of,
    to_login,
)


def _enter(request: PageRequest, actor: Actor) -> HttpResponse:
    if request.user != actor.user:
        sign_in(request, actor.user)
    request.session["team"] = actor.team.pk
    return go_to(request, "/")


@never_cache
@open_page("GET", "POST")
def setup(request: PageRequest, secret: str) -> HttpResponse:
    first_start.require_link(secret)
    form = ClaimForm(posted(request), initial={"name": _("My team")})
    if form.is_valid():
        with shown_on(form):
            given = form.cleaned_data
            actor = first_start.claim(secret, given["username"], given["password"], given["name"], given["time_zone"])
            return _enter(request, actor)
    return render(request, "accounts/setup.html", {"form": form}, status=status_of(form))


@never_cache
@open_page("GET", "POST")
def join(request: PageRequest, secret: str) -> HttpResponse:
    invitation = invitations.open_invitation(secret)
    if isinstance(request.user, User) and request.method == "POST":
        return _enter(request, invitations.accept(invitation, request.user))
    form = JoinForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            user = new_user(*(form.cleaned_data[name] for name in ("username", "password", "time_zone")))
            return _enter(request, invitations.accept(invitation, user))
    is_member = invitation.team.memberships.filter(user=request.user.pk or 0).exists()
    context = {"form": form, "invitation": invitation, "is_member": is_member}
    return render(request, "accounts/join.html", context, status=status_of(form))


@open_page("GET", "POST")
def teams(request: PageRequest) -> HttpResponse:
    """The one page that a user with no team can open."""
    if not isinstance(user := request.user, User):
        return to_login(request)
    actor = recognise(request)
    form = NewTeamForm(posted(request))
    if form.is_bound:
        founding.require_operator(user)
    if form.is_valid():
        with shown_on(form):
            return _enter(request, founding.create_team(user, **form.cleaned_data))
    members = Membership.objects.filter(user=user).select_related("team").order_by("team__name")
    template = "accounts/teams.html" if actor else "accounts/teamless.html"
    return render(request, template, {"form": form, "members": members}, status=status_of(form))


@page("POST")
def switch(request: PageRequest) -> HttpResponse:
    members = Membership.objects.filter(user=request.actor.user).select_related("team")
    if not (member := next((each for each in members if str(each.team_id) == request.POST.get("team")), None)):
        raise NotFound(_("You are not a member of that team."))
    request.session["team"] = member.team_id
    messages.info(request, _("You are now in %(team)s.") % {"team": member.team.name})
    return redirect("/")
