"""The pages of HTTP services and MCP servers."""

import json

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.db import in_thread
from loops.errors import Refusal
from loops.later import Later
from loops.models import HttpService, McpServer, Role
from loops.outbound.mcp import stdio_targets
from loops.outbound.services import PRESETS
from loops.reach import services
from loops.text import shorten
from loops.validation import checked
from loops.web.pages import PageRequest, go_to, page
from loops.web.reach.forms import ServiceForm, form_page
from loops.web.reach.switching import profiles_using

LIST = "/settings/services"
NEW = "reach/new_service.html"


@page()
def overview(request: PageRequest) -> HttpResponse:
    servers = list(request.actor.all(McpServer).order_by("name"))
    try:
        programs, problem = sorted(stdio_targets().keys() - {each.program for each in servers}), ""
    except Refusal as refusal:
        programs, problem = [], refusal.message
    context = {"services": request.actor.all(HttpService).order_by("name"), "servers": servers, "presets": PRESETS}
    return render(request, "reach/services.html", context | {"programs": programs, "problem": problem})


@page("GET", "POST", role=Role.OWNER)
def new_http_service(request: PageRequest) -> HttpResponse:
    key = request.GET.get("preset", "")
    preset = PRESETS.get(key)
    initial = {"name": key, "url": preset.base_url, "description": preset.description} if preset else {}
    form = ServiceForm(request, ["name", "url", "token" if preset else "headers", "methods", "description"], initial)
    form.fields["url"].help_text = _("The agent can call only paths under this address.")

    async def save() -> str:
        new = checked(services.NewHttpService, form.given() | {"preset": key if preset else None})
        return f"{LIST}/http/{(await services.add_http_service(request.actor, new)).pk}?saved"

    title = _("Add %(name)s") % {"name": preset.label} if preset else _("Add an HTTP service")
    return form_page(request, NEW, form, save, title=title, back=LIST)


@page("GET", "POST", role=Role.OWNER)
def new_mcp_server(request: PageRequest) -> HttpResponse:
    program = request.GET.get("program", "")
    form = ServiceForm(request, ["name"] if program else ["name", "url", "headers"], {"name": program})
    if not program:
        form.fields["url"].help_text = _("A Streamable HTTP server. Most addresses end in /mcp.")

    async def save() -> str:
        new = checked(services.NewMcpServer, form.given() | {"program": program})
        return f"{LIST}/mcp/{(await services.add_mcp_server(request.actor, new)).pk}?saved"

    return form_page(request, NEW, form, save, title=_("Add an MCP server"), back=LIST)


def _edit(request: PageRequest, service: HttpService | McpServer, template: str, *more: str) -> HttpResponse:
    stored = service.secret_names
    fields = ["url", "headers", *(["forget_headers"] if service.sealed_headers else []), *more]
    form = ServiceForm(request, fields, {name: getattr(service, name) for name in ("url", *more)})
    if stored:
        kept = _("Stored: %(names)s. Leave this empty to keep them. Changing the URL drops them.")
        form.fields["headers"].help_text = kept % {"names": ", ".join(stored)}

    async def save() -> str:
        change = checked(services.HttpChange if more else services.ServiceChange, form.given())
        await services.change_service(request.actor, service, change)
        return f"{request.path}?{'dropped' if stored and not service.secret_names else 'saved'}"

    return form_page(
        request, template, form, save, service=service, back=LIST, **profiles_using(request.actor, service)
    )


@page("GET", "POST", role=Role.OWNER)
def http_service(request: PageRequest, pk: int) -> HttpResponse:
    return _edit(request, request.actor.find(HttpService, pk), "reach/http_service.html", "methods", "description")


@page("GET", "POST", role=Role.OWNER)
def mcp_server(request: PageRequest, pk: int) -> HttpResponse:
    return _edit(request, request.actor.find(McpServer, pk), "reach/mcp_server.html")


@page("POST")
def try_http_service(request: PageRequest, pk: int) -> HttpResponse:
    service = request.actor.find(HttpService, pk)

    async def answer() -> HttpResponse:
        result = await services.try_http_service(request.actor, service, request.POST.get("path", ""))
        body = result["body"]
        text = shorten(body if isinstance(body, str) else json.dumps(body, indent=2, ensure_ascii=False), 2000)
        return await in_thread(render, request, "reach/service_answer.html", {"status": result["status"], "text": text})

    return Later(answer)


@page("POST")
def refresh_tools(request: PageRequest, pk: int) -> HttpResponse:
    server = request.actor.find(McpServer, pk)

    async def refreshed() -> HttpResponse:
        await services.refresh_tools(request.actor, server)
        return await in_thread(render, request, "reach/mcp_tools.html", {"service": server, "refreshed": True})

    return Later(refreshed)


@page("POST")
def delete(request: PageRequest, model: type[HttpService | McpServer], pk: int) -> HttpResponse:
    service = request.actor.find(model, pk)
    services.delete_service(request.actor, service)
    messages.success(request, _("Deleted %(name)s.") % {"name": service.name})
    return go_to(request, LIST)
