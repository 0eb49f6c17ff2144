"""A user's own page: language, time zone, password and API tokens."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from loops.models import Token
from loops.teams import accounts, tokens
from loops.web.accounts.forms import PasswordForm, PreferencesForm, TokenForm
from loops.web.pages import PageRequest, go_to, page, page_of, shown_on, speak_to, status_of


def _account(request: PageRequest, secret: str = "", **sent: Any) -> HttpResponse:
    user = request.actor.user
    preferences = PreferencesForm(initial={"language": user.language, "time_zone": user.time_zone})
    forms = {"preferences": preferences, "password": PasswordForm(), "token": TokenForm()} | sent
    context = {"tokens": page_of(request, request.actor.all(Token).order_by("-id")), "secret": secret}
    return render(request, "accounts/account.html", context | forms, status=status_of(*forms.values()))


@page("GET", "POST")
def account(request: PageRequest) -> HttpResponse:
    if request.method == "GET":
        return _account(request)
    form = PreferencesForm(request.POST)
    if form.is_valid():
        with shown_on(form):
            accounts.change_preferences(request.actor, **form.cleaned_data)
            speak_to(request.actor, request.LANGUAGE_CODE)
            messages.success(request, _("Saved."))
            return redirect("/account")
    return _account(request, preferences=form)


@page("POST")
def password(request: PageRequest) -> HttpResponse:
    form, user = PasswordForm(request.POST), request.actor.user
    if form.is_valid():
        with shown_on(form):
            accounts.change_password(user, form.cleaned_data["current"], form.cleaned_data["password"])
            update_session_auth_hash(request, user)
            messages.success(request, _("Your password has changed, and your other browsers are signed out."))
            return go_to(request, "/account")
    return _account(request, password=form)


@never_cache
@page("POST")
def new_token(request: PageRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if form.is_valid():
        with shown_on(form):
            return _account(request, secret=tokens.issue_token(request.actor, form.cleaned_data["name"]))
    return _account(request, token=form)


@page("POST")
def revoke_token(request: PageRequest, token_id: int) -> HttpResponse:
    tokens.revoke_token(request.actor, request.actor.find(Token, token_id))
    messages.success(request, _("The token no longer works."))
    return redirect("/account")
