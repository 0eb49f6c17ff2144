"""What owners do with HTTP services and MCP servers: register, change, try and delete them."""

import re
from dataclasses import asdict
from typing import Annotated, Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from loops.access import Actor
from loops.db import in_thread, writing
from loops.errors import Refusal
from loops.models import HttpService, McpServer, Role, Team
from loops.models.service import Service
from loops.outbound.addresses import check_url, parse_url
from loops.outbound.errors import OutboundError
from loops.outbound.mcp import McpTarget, list_tools, stdio_targets
from loops.outbound.redaction import secrets_by_name, secrets_in_headers, spellings
from loops.outbound.services import METHODS, PRESETS, call_service
from loops.teams.audit import audit
from loops.teams.redaction import redact, secrets_of
from loops.tools.catalogue import NAMESPACES
from loops.validation import FieldRefusal, about

MAX_SERVICES = 50  # of each kind
MAX_TOOLS = 500
RESERVED = (*NAMESPACES, "finalize", "loop", "notify", "profile", "prompt", "schedule")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_FRAMING = ("connection", "content-length", "host", "transfer-encoding")

Name = Annotated[str, StringConstraints(min_length=1, max_length=32)]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


class ServiceChange(BaseModel):
    """Only the fields that are given change. A new `url` drops the stored headers."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    url: str = Field("", max_length=2000)
    headers: dict[str, Annotated[str, StringConstraints(max_length=8000)]] = Field({}, max_length=20)


class HttpChange(ServiceChange):
    methods: list[Method] = Field(["GET"], min_length=1)
    description: str = Field("", max_length=2000, description="Tells the agent which paths to use.")


class NewHttpService(HttpChange):
    name: Name
    preset: Literal["github", "gitlab"] | None = Field(None, description="Fills in what is left out.")
    token: str = Field("", max_length=4000, description="The access token for a preset's header.")


class NewMcpServer(ServiceChange):
    name: Name
    program: str = Field("", max_length=200, description="In place of `url`: a name in the operator's configuration.")


async def add_http_service(actor: Actor, new: NewHttpService) -> HttpService:
    given = new.model_dump(exclude={"name", "preset", "token"})
    if preset := PRESETS.get(new.preset or ""):
        given["url"] = new.url or preset.base_url
        given["description"] = new.description or preset.description
        given["headers"] = (preset.headers_with(new.token) if new.token else {}) | new.headers
    elif new.token:
        raise FieldRefusal(
            {
                "token": _(
                    "A token works only with the GitHub or GitLab preset. For another service, give the whole header."
                )
            }
        )
    return await change_service(actor, HttpService(team=actor.team, name=new.name), HttpChange(**given))


async def add_mcp_server(actor: Actor, new: NewMcpServer) -> McpServer:
    server = McpServer(team=actor.team, name=new.name, program=new.program)
    given = new.model_dump(include={"url", "headers"})
    return await change_service(actor, server, ServiceChange(**given))


async def change_service[S: Service](actor: Actor, service: S, change: ServiceChange) -> S:
    """An MCP server is stored only once it has listed its tools."""
    actor.require(Role.OWNER)
    given = change.model_dump(exclude_unset=True)
    if not service.pk:
        await in_thread(_check_name, service)
    if isinstance(service, McpServer) and service.program:
        if change.url or change.headers:
            raise FieldRefusal({"url": _("One of the operator's programs takes no URL and no headers.")})
    elif "url" in given:
        with about("url"):
            await check_url(change.url)
            _move(service, change.url)
    if "headers" in given:
        service.headers = _checked_headers(change.headers)
    if isinstance(service, HttpService):
        service.description = given.get("description", service.description)
        service.methods = [each for each in METHODS if each in given.get("methods", service.methods)]
    elif isinstance(service, McpServer):
        await _list_tools(service)
    await in_thread(_store, actor, service)
    return service


def _move(service: Service, url: str) -> None:
    """Secrets were given for one address. Whoever changes it has to know them."""
    parsed = parse_url(url)
    if parsed.user or parsed.password:
        raise Refusal(_("Take the user name and password out of the URL, and give an Authorization header instead."))
    if len(parsed.query) != len(set(parsed.query)):
        raise Refusal(_("The URL's query names a parameter twice."))
    plain = str(parsed.with_query(None))
    if plain.rstrip("/") != service.url.rstrip("/"):
        service.headers = service.query = {}
    service.url = plain
    if parsed.query:
        service.query = dict(parsed.query)


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or name.lower() in _FRAMING:  # not quoted: it may be a misplaced key
            raise FieldRefusal({"headers": _("A header's name is not valid, or is one that qloop sets itself.")})
        if not (value and value.isascii() and value.isprintable()):
            message = _("The value of %(name)s must be one line of ASCII text. Copy it again.")
            raise FieldRefusal({"headers": message % {"name": name}})
    return headers


def _check_name(service: Service) -> None:
    kinds = (HttpService.objects, McpServer.objects)
    if not _NAME.fullmatch(service.name):
        problem = _("Use letters, digits, - and _, starting with a letter.")
    elif service.name.lower().partition("_")[0] in RESERVED:
        problem = _("The names of qloop's own tools start like this. Choose another name.")
    elif any(kind.filter(team=service.team, name__iexact=service.name).exists() for kind in kinds):
        problem = _("Another HTTP service or MCP server has this name.")
    elif type(service)._default_manager.filter(team=service.team).count() >= MAX_SERVICES:
        raise Refusal(_("A team can have %(limit)s of these. Delete one first.") % {"limit": MAX_SERVICES})
    else:
        return
    raise FieldRefusal({"name": problem})


def _store(actor: Actor, service: Service) -> None:
    with writing():
        if service.pk:
            actor.find(type(service), service.pk)  # it may have been deleted while its address was tried
            template = gettext_noop("Changed the service %(name)s (%(place)s).")
        else:
            Team.locked(actor.team.pk)
            _check_name(service)
            template = gettext_noop("Added the service %(name)s (%(place)s).")
        service.save()
        place = " ".join([service.host or getattr(service, "program", ""), *getattr(service, "methods", ())])
        audit(actor, template, name=service.name, place=place)


def delete_service(actor: Actor, service: Service) -> None:
    actor.require(Role.OWNER)
    with writing():
        service.delete()
        audit(actor, gettext_noop("Deleted the service %(name)s."), name=service.name)


def target_of(server: McpServer) -> McpTarget:
    if not server.program:  # a name is free again once its server is deleted, and the link then follows the new one
        return McpTarget(f"{server.team_id}:{server.name}", server.address, server.headers)
    if target := stdio_targets().get(server.program):
        return target
    raise Refusal(_("The operator's QLOOP_MCP_CONFIG has no program named “%(name)s”.") % {"name": server.program})


def secrets_of_target(target: McpTarget) -> list[str]:
    return spellings((*secrets_in_headers(target.headers), *secrets_by_name(target.env)))


async def _list_tools(server: McpServer) -> None:
    target = await in_thread(target_of, server)
    secrets = secrets_of_target(target) + spellings(secrets_in_headers(server.query))
    try:
        tools = await list_tools(target)
    except OutboundError as fault:
        raise Refusal(redact(fault.message, secrets), "unreachable") from None
    if len(tools) > MAX_TOOLS:
        raise Refusal(_("This server has more than %(limit)s tools.") % {"limit": MAX_TOOLS})
    server.tools, server.listed_at = redact([asdict(tool) for tool in tools], secrets), timezone.now()


async def refresh_tools(actor: Actor, server: McpServer) -> McpServer:
    """A server that does not answer keeps its last list."""
    return await change_service(actor, server, ServiceChange())


async def try_http_service(actor: Actor, service: HttpService, path: str) -> dict[str, Any]:
    """One GET, as the agent would see it."""
    actor.require(Role.OWNER)
    secrets = await in_thread(secrets_of, actor.team)
    try:
        result = await call_service(service.address, service.headers, "GET", path)
    except OutboundError as fault:
        raise Refusal(redact(fault.message, secrets), "unreachable") from None
    return redact(result, secrets)
