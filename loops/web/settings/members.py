"""The team's members and its open invitations."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from loops.errors import Refusal
from loops.models import Invitation, Membership, Role
from loops.teams import invitations
from loops.teams.members import change_role, remove_member
from loops.validation import checked
from loops.web.accounts.forms import ROLES
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on, status_of

LIST = "/settings/members"


class InvitationForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=ROLES)
    days = forms.IntegerField(label=_("Days until it expires"))


@never_cache
@page("GET", "POST")
def members(request: PageRequest) -> HttpResponse:
    actor, link = request.actor, ""
    form = InvitationForm(posted(request), initial=invitations.InvitationFields().model_dump())
    if form.is_bound:
        actor.require(Role.OWNER)
    if form.is_valid():
        with shown_on(form):
            _invitation, secret = invitations.invite(actor, checked(invitations.InvitationFields, form.cleaned_data))
            link = invitations.link_to(request, secret)
    context = {
        "page": page_of(request, actor.all(Membership).select_related("user").order_by("user__username")),
        "invitations": actor.all(Invitation).select_related("author").order_by("-id"),
        "roles": ROLES,
        "form": form,
        "link": link,
        "link_is_local": not settings.PUBLIC_URL,
    }
    return render(request, "settings/members.html", context, status=status_of(form))


@page("POST")
def set_role(request: PageRequest, member_id: int) -> HttpResponse:
    member = request.actor.find(Membership, member_id, "user")
    if (role := request.POST.get("role", "")) not in Role.values:
        raise Refusal(str(_("Choose a role.")))
    change_role(request.actor, member, Role(role))
    values = {"name": member.user.username, "role": Role(role).label}
    messages.success(request, _("%(name)s now has the role %(role)s.") % values)
    return go_to(request, LIST)


@page("POST")
def remove(request: PageRequest, member_id: int) -> HttpResponse:
    member = request.actor.find(Membership, member_id, "user")
    remove_member(request.actor, member)
    messages.success(request, _("%(name)s is no longer in the team.") % {"name": member.user.username})
    return go_to(request, "/teams" if member == request.actor.membership else LIST)


@page("POST")
def revoke(request: PageRequest, invitation_id: int) -> HttpResponse:
    invitations.revoke_invitation(request.actor, request.actor.find(Invitation, invitation_id))
    messages.success(request, _("The link no longer works."))
    return go_to(request, LIST)
