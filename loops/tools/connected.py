"""The tools of a team's HTTP services and MCP servers."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import Field

from loops.agent.tool import Arguments, Effect, Signature, Tool, ToolError
from loops.db import in_thread
from loops.errors import Refusal
from loops.llm.types import ToolSpec
from loops.models import HttpService, McpServer, Team
from loops.models.service import Service
from loops.outbound.errors import OutboundError
from loops.outbound.mcp import call_tool, model_name
from loops.outbound.services import READING, call_service
from loops.profiles.settings import ProfileSettings
from loops.reach.approvals import wait_for_approval
from loops.reach.services import secrets_of_target, target_of
from loops.teams.redaction import redact, secrets_of
from loops.text import shorten
from loops.tools.catalogue import NAMESPACES, Switch
from loops.tools.context import ToolContext

Offer = tuple[Switch, Callable[[str], Tool]]  # and how to make its tool, given a free name
MAX_DESCRIPTION = 4000

Path = Annotated[str, Field(description="Under the service's base URL, such as /items/7.")]
Filter = Annotated[str, Field(description="A JMESPath expression that narrows a JSON answer.")]
Query = Annotated[dict[str, Any], Field(description="Query parameters.")]


def _read(path: Path, query: Query = {}, jmespath: Filter = "") -> None:  # noqa: B006
    """Read from the HTTP service {name}. Gives the status and the body."""


def _write(
    method: str,
    path: Path,
    query: Query = {},  # noqa: B006
    body: Annotated[dict[str, Any] | list[Any] | str | None, Field(description="JSON, or text.")] = None,
    jmespath: Filter = "",
) -> None:
    """Change something through the HTTP service {name}. Gives the status and the body."""


_SIGNATURES = {"read": Signature(_read), "write": Signature(_write)}


def switches(team: Team) -> list[Switch]:
    return [switch for switch, _make in _offers(team)]


async def switched_on(settings: ProfileSettings, context: ToolContext) -> list[Tool]:
    names = [name for name, verbs in settings.tools.items() if name not in NAMESPACES and any(verbs.values())]
    if not names:
        return []
    tools: dict[str, Tool] = {}
    for switch, make in await in_thread(lambda: list(_offers(context.team, name__in=names))):
        if settings.is_on(switch.namespace, switch.verb):
            # No built-in name can be taken, since a service's name holds no such prefix.
            tool = make(model_name(switch.namespace, switch.verb, tools))
            asks = tool.effect is Effect.OUTSIDE and f"{switch.namespace}.{switch.verb}" not in settings.allowed
            tools[tool.spec.name] = _asking(tool, context) if asks else replace(tool, approve=None)
    return list(tools.values())


def _asking(tool: Tool, context: ToolContext) -> Tool:
    """A tool's own `approve` only turns away calls that could not be made, so that nobody is asked about those."""

    async def approve(arguments: Arguments) -> None:
        if tool.approve:
            await tool.approve(arguments)
        await wait_for_approval(context, tool.spec.name, arguments)

    return replace(tool, approve=approve)


def _offers(team: Team, **which: Any) -> Iterator[Offer]:
    for service in HttpService.objects.filter(team=team, **which).order_by("name"):
        service.team = team
        yield from (_http_offer(service, verb) for verb in _SIGNATURES if _methods(service, verb))
    for server in McpServer.objects.filter(team=team, **which).order_by("name"):
        server.team = team
        yield from (_mcp_offer(server, listed) for listed in server.tools)


def _methods(service: HttpService, verb: str) -> list[str]:
    return [each for each in service.methods if (each in READING) == (verb == "read")]


@asynccontextmanager
async def _reaching[S: Service](service: S, effect: Effect) -> AsyncIterator[tuple[S, list[str]]]:
    """Gives the service as it is now, since an approval can take a while, and the secrets to keep out of results."""

    def look_up() -> tuple[S | None, list[str]]:
        rows = type(service)._default_manager.filter(pk=service.pk, url=service.url)
        return rows.first(), secrets_of(service.team)

    current, secrets = await in_thread(look_up)
    if not current:
        raise ToolError("SERVICE_UNAVAILABLE", f"{service.name} was deleted or moved.", "Go on without it.")
    try:
        yield current, secrets
    except Refusal as refusal:
        hint = "An owner has to mend this. Finalize and say so."
        raise ToolError("SERVICE_UNAVAILABLE", refusal.message, hint) from None
    except OutboundError as fault:
        hint = "Correct the call, or finalize and say what could not be done."
        if effect is Effect.OUTSIDE and fault.code in ("TIMEOUT", "UNREACHABLE"):
            hint = "It may have acted all the same. Check that before you call it again."
        raise ToolError(fault.code, redact(fault.message, secrets), hint) from None


def _http_offer(service: HttpService, verb: str) -> Offer:
    signature, methods = _SIGNATURES[verb], _methods(service, verb)
    effect = Effect.READ if verb == "read" else Effect.OUTSIDE

    def checked(arguments: Arguments, allowed: list[str]) -> Arguments:
        given = signature.check(arguments)
        given["method"] = given.get("method", methods[0]).strip().upper()
        if given["method"] not in allowed:
            message = f"{service.name} does not allow the method {shorten(given['method'], 20)} here."
            raise ToolError("METHOD_NOT_ALLOWED", message, f"Allowed: {', '.join(allowed) or 'none'}.")
        return given

    async def check(arguments: Arguments) -> None:
        checked(arguments, methods)

    async def run(arguments: Arguments) -> Any:
        async with _reaching(service, effect) as (current, secrets):
            given = checked(arguments, _methods(current, verb))
            result = redact(await call_service(current.address, current.headers, **given), secrets)
        if result["status"] >= 400:
            message = f"{service.name} answered HTTP {result['status']}: {shorten(str(result['body']), 2000)}"
            raise ToolError("HTTP_ERROR", message, "Correct the call, or finalize and say what the service answered.")
        return result

    def make(name: str) -> Tool:
        schema = signature.spec.parameters
        if verb == "write":
            schema = schema | {"properties": schema["properties"] | {"method": {"type": "string", "enum": methods}}}
        description = f"{signature.spec.description.format(name=service.name)} {service.description}".strip()
        return Tool(ToolSpec(name, description, schema), effect, run, check)

    summary = _("Send %(methods)s requests to %(host)s.") % {"methods": ", ".join(methods), "host": service.host}
    return Switch(service.name, verb, effect, summary), make


def _mcp_offer(server: McpServer, listed: dict[str, Any]) -> Offer:
    effect = Effect.READ if listed["read_only"] else Effect.OUTSIDE

    async def run(arguments: Arguments) -> Any:
        async with _reaching(server, effect) as (current, secrets):
            target = await in_thread(target_of, current)
            secrets += secrets_of_target(target)
            return redact(await call_tool(target, listed["name"], arguments), secrets)

    def make(name: str) -> Tool:
        schema = {"type": "object", "properties": {}} | listed["input_schema"]  # providers insist on both
        return Tool(ToolSpec(name, shorten(listed["description"], MAX_DESCRIPTION), schema), effect, run)

    return Switch(server.name, listed["name"], effect, shorten(" ".join(listed["description"].split()), 200)), make
