"""Connecting a model, on the first-run page and in the settings."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from loops.chat.chats import ChatFields, create_chat
from loops.db import in_thread
from loops.later import Later
from loops.llm.presets import PRESETS
from loops.models import Connection, Role
from loops.teams import trying
from loops.teams.connections import delete_connection, drafted, environment_endpoint, save_connection
from loops.teams.settings import TeamChange, change_team
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on, status_of
from loops.web.settings.forms import ConnectionForm

LIST = "/settings/connections"


class Editing:
    """One request to the form: it is shown, lists the endpoint's models, is tested, or is saved."""

    def __init__(self, request: PageRequest, connection: Connection | None = None, *, first: bool = False) -> None:
        self.request, self.actor, self.connection, self.first = request, request.actor, connection, first
        self.preset = next((each for each in PRESETS if each.key == request.GET.get("provider")), None)
        self.form = ConnectionForm(posted(request), self.actor, connection, self.preset)
        self.context: dict[str, Any] = {
            "title": connection.name if connection else self.preset and self.preset.label,
            "has_key": connection and bool(connection.sealed_api_key),
            "is_default": connection and connection.pk == self.actor.team.default_connection_id,
            "ask_prices": "estimate" in request.POST,
        }

    def answer(self) -> HttpResponse:
        action = self.request.POST.get("action", "")
        self.form.fields["model"].required = action != "models"
        if self.form.is_valid():
            with shown_on(self.form):
                draft = drafted(self.actor, self.form.given(), self.connection)
                return Later(lambda: self._act(action, draft))
        return self._show()

    async def _act(self, action: str, draft: Connection) -> HttpResponse:
        with shown_on(self.form):
            if action == "models":
                self._offer(await trying.models_of(draft))
            elif action == "test":
                self.context["proof"] = await trying.prove(self.actor, draft)
                self.context["ask_prices"] = await trying.lacks_prices(draft)
            elif not self.form.cleaned_data["estimate"] and await trying.lacks_prices(draft):
                self.context["ask_prices"] = True
                self.form.add_error("input_price", _("Enter the prices, or 0 if it is free."))
            else:
                await save_connection(self.actor, draft)
                return await in_thread(self._saved, draft)
        return await in_thread(self._show)

    def _offer(self, models: list[str]) -> None:
        self.context |= {"models": models, "listed": True}
        if len(models) == 1 and not self.form.cleaned_data["model"]:
            self.request.POST["model"] = models[0]  # type: ignore[misc]

    def _saved(self, connection: Connection) -> HttpResponse:
        if self.first or self.form.cleaned_data["default"]:
            change_team(self.actor, TeamChange(default_connection=connection.pk))
        return go_to(self.request, f"/chats/{create_chat(self.actor, ChatFields()).pk}" if self.first else LIST)

    def _show(self) -> HttpResponse:
        context = self.context | {name: getattr(self, name) for name in ("form", "preset", "connection", "first")}
        template = "settings/welcome_model.html" if self.first else "settings/connection.html"
        return render(self.request, template, context, status=status_of(self.form))


def _choosing(request: PageRequest, template: str, **context: Any) -> HttpResponse:
    return render(request, template, {"presets": PRESETS, "real": trying.has_real_model(request.actor.team), **context})


@page("GET", "POST", role=Role.OWNER)
def welcome(request: PageRequest) -> HttpResponse:
    if request.method == "POST" or "provider" in request.GET:
        return Editing(request, first=True).answer()
    line = f"/loop 1m {_('check whether anything has changed')} --max-turns 3"
    return _choosing(request, "settings/welcome.html", line=line)


@page("POST", role=Role.OWNER)
def demo(request: PageRequest) -> HttpResponse:
    trying.use_demo(request.actor)
    return redirect("/chats/new", preserve_request=True)  # the same POST goes on, with the line for the box


@page()
def connections(request: PageRequest) -> HttpResponse:
    rows = request.actor.all(Connection).select_related("fallback").order_by("name", "id")
    context = {"page": page_of(request, rows), "environment": environment_endpoint(request.actor.team)}
    return _choosing(request, "settings/connections.html", **context)


@page("GET", "POST", role=Role.OWNER)
def new(request: PageRequest) -> HttpResponse:
    if request.method == "POST" or "provider" in request.GET:
        return Editing(request).answer()
    return _choosing(request, "settings/providers.html")


@page("GET", "POST")
def edit(request: PageRequest, connection_id: int) -> HttpResponse:
    connection = request.actor.find(Connection, connection_id)
    request.actor.require(Role.OWNER)
    return redirect(LIST) if connection.wire == "demo" else Editing(request, connection).answer()


@page("POST")
def make_default(request: PageRequest, connection_id: int) -> HttpResponse:
    connection = request.actor.find(Connection, connection_id)
    change_team(request.actor, TeamChange(default_connection=connection.pk))
    messages.success(request, _("%(name)s is now the team's default model.") % {"name": connection.name})
    return redirect(LIST)


@page("POST")
def delete(request: PageRequest, connection_id: int) -> HttpResponse:
    delete_connection(request.actor, request.actor.find(Connection, connection_id))
    messages.success(request, _("The connection is deleted."))
    return go_to(request, LIST)
