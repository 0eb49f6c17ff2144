"""The front door: signing in and out."""

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from loops.models import Chat, User
from loops.teams.connections import find_endpoint
from loops.teams.first_start import claim_path
from loops.web.pages import PageRequest, open_page, posted, recognise, status_of


class LoginForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": gettext_lazy("That user name and password do not match. Capital letters matter in both.")
    }


def sign_in(request: PageRequest, user: User) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")


@open_page()
def home(request: PageRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect("/login") if User.objects.exists() else render(request, "accounts/unclaimed.html")
    if not (actor := recognise(request)):
        return redirect("/teams")
    has_begun = actor.team.default_connection_id or actor.all(Chat).exists() or find_endpoint(actor.team)
    return redirect("/welcome" if actor.is_owner and not has_begun else "/chats")


@never_cache
@open_page("GET", "POST")
def login(request: PageRequest) -> HttpResponse:
    onward = request.GET.get("next", "")
    onward = onward if onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None) else "/"
    if not User.objects.exists():
        return redirect("/")
    form = LoginForm(request, posted(request))
    if form.is_valid():
        sign_in(request, form.get_user())
    if request.user.is_authenticated:
        return redirect(onward)
    status = status_of(form)
    if getattr(request, "axes_locked_out", False):
        request.axes_locked_out = False  # type: ignore[attr-defined]  # or axes would answer with bare text
        minutes = settings.AXES_COOLOFF_TIME.seconds // 60
        form.errors.clear()
        form.add_error(None, _("Too many wrong passwords. Try again in %(minutes)s minutes.") % {"minutes": minutes})
        status = 429
    return render(request, "accounts/login.html", {"form": form, "unclaimed": bool(claim_path())}, status=status)


@open_page("POST")
def logout(request: PageRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("/login")
