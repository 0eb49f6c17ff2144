"""What all pages share: who is asking, in which team, language and time zone, and how a refusal is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial, wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, QueryDict
from django.shortcuts import redirect
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from loops.access import Actor
from loops.errors import Forbidden, NotFound, Refusal
from loops.later import Later
from loops.models import Chat, Membership, Role, TaskRecord, Team
from loops.refusing import FOR_PROGRAMS, in_error_format, refused
from loops.statements import Select
from loops.text import clean
from loops.validation import FieldRefusal

View = Callable[..., HttpResponseBase]


class PageRequest(HttpRequest):
    actor: Actor
    htmx: HtmxDetails


@Select
def _memberships(user_id: int, password: str) -> QuerySet[Membership]:
    current = Membership.objects.filter(user_id=user_id, user__password=password, user__is_active=True)
    return current.select_related("team").order_by("id")


def actor_for(user: Any, team_id: int | None) -> Actor | None:
    """The user in the chosen team, or else in their first. A socket's user is stale once the password has changed."""
    members = _memberships(user.pk, user.password)
    if not (member := next((each for each in members if each.team_id == team_id), members[0] if members else None)):
        return None
    member.user = user
    return Actor(member)


def speak_to(actor: Actor, browser_language: str = "") -> None:
    timezone.activate(actor.time_zone)
    if language := actor.user.language or browser_language:
        translation.activate(language)


def recognise(request: Any) -> Actor | None:
    """Sets `request.actor`, and their language and zone, if the session is a member's."""
    if not (request.user.is_authenticated and (actor := actor_for(request.user, request.session.get("team")))):
        return None
    request.actor = actor
    speak_to(actor)
    return actor


def open_page(*methods: str) -> Callable[[View], View]:
    """A view for anyone, signed in or not."""
    methods = methods or ("GET",)

    def decorate(view: View) -> View:
        @wraps(view)
        def cleaned(request: PageRequest, **arguments: Any) -> HttpResponseBase:
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            request.POST = _cleaned(request.POST)  # type: ignore[assignment]
            return view(request, **arguments)

        return cleaned

    return decorate


def page(*methods: str, role: Role = Role.VIEWER) -> Callable[[View], View]:
    """A view for a signed-in member: `@page()`, `@page("GET", "POST", role=Role.EDITOR)`. It gets `request.actor`."""

    def decorate(view: View) -> View:
        @open_page(*methods)
        @wraps(view)
        def guarded(request: PageRequest, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return to_login(request)
            if not (actor := recognise(request)):
                return go_to(request, "/teams")
            actor.require(role)
            return view(request, **arguments)

        return guarded

    return decorate


def to_login(request: HttpRequest) -> HttpResponse:
    returnable = request.method == "GET" and not request.headers.get("HX-Request")
    return go_to(request, redirect_to_login(request.get_full_path() if returnable else "/").url)


def _cleaned(given: QueryDict) -> QueryDict:
    """Browsers send a text area's line breaks as CRLF."""
    data = given.copy()
    for key, values in data.lists():
        data.setlist(key, [clean(value).replace("\r\n", "\n") for value in values])
    return data


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.headers.get("HX-Request") else redirect(url)


def page_of(request: HttpRequest, rows: QuerySet[Any] | list[Any], size: int = 50) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to."""
    return request.POST if request.method == "POST" else None


def status_of(*forms: BaseForm) -> int:
    return 422 if any(form.errors for form in forms) else 200


@contextmanager
def shown_on(form: BaseForm) -> Iterator[None]:
    """Puts a service's refusal on the bound form. Return inside the block; after it, render the form again."""
    try:
        yield
    except Forbidden, NotFound:
        raise
    except Refusal as refusal:
        problems = refusal.problems if isinstance(refusal, FieldRefusal) else {"": refusal.message}
        for field, problem in problems.items():
            known = (name := field.replace(".", "_")) in form.fields
            form.add_error(name if known else None, problem if known or not field else f"{field}: {problem}")


class PageMiddleware:
    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if for_program := request.path.startswith(FOR_PROGRAMS):
            translation.activate("en")
        request.path_info = clean(request.path_info)
        request.GET = _cleaned(request.GET)  # type: ignore[assignment]
        response = self.get_response(request)
        if isinstance(response, Later):
            response.refused = partial(refused, request)
        return in_error_format(request, response) if for_program else response

    def process_exception(self, request: HttpRequest, fault: Exception) -> HttpResponse | None:
        return refused(request, fault) if isinstance(fault, Refusal) else None


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith(FOR_PROGRAMS) and hasattr(request, "user"):
        recognise(request)
    return refused(request, NotFound(_("There is nothing at this address.")))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Plain text, because this comes before the middleware that a page needs."""
    message = _("This request cannot be read. If the site has another host name, set QLOOP_PUBLIC_URL to it.")
    if request.path.startswith(FOR_PROGRAMS):
        refusal = Refusal(message, "bad_request")
        refusal.status = 400
        return refused(request, refusal)
    return HttpResponse(message, "text/plain; charset=utf-8", 400)


def unread(actor: Actor) -> int:
    """Counts to 100 at most."""
    return actor.all(TaskRecord).filter(in_inbox=True, pk__gt=actor.membership.read_up_to)[:100].count()


class Navigation:
    def __init__(self, actor: Actor) -> None:
        self.recent_chats = actor.all(Chat).only("title").order_by("-updated_at")[:8]
        self.teams = Team.objects.filter(memberships__user=actor.user).only("name").order_by("name")
        self._actor = actor

    @cached_property
    def unread(self) -> int:
        return unread(self._actor)


def navigation(request: HttpRequest) -> dict[str, Any]:
    actor = getattr(request, "actor", None)
    return {"actor": actor, "nav": Navigation(actor)} if actor else {}
