"""The tools of MCP servers. Each server has one kept client, and no call is ever sent twice."""

import asyncio
import hashlib
import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from pydantic import BaseModel, ValidationError

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.errors import OutboundError
from loops.outbound.redaction import redact_headers
from loops.text import clean, clean_json, shorten

if TYPE_CHECKING:
    from loops.outbound.mcp_link import Link

MAX_PAGES = 20
MAX_NAME_CHARS = 64
LIST_SECONDS = 20

_links: dict[tuple[asyncio.AbstractEventLoop, str], Link] = {}


@dataclass(frozen=True)
class McpTarget:
    """A server at `url`, or a program to start if `command` is set. `key` stays the same when the rest is edited."""

    key: str
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    command: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool


async def list_tools(target: McpTarget) -> list[McpTool]:
    link = await _link(target)
    was_connected = link.connected
    try:
        return await _list(link)
    except OutboundError:
        if not (was_connected and link.retired):
            raise
    return await _list(await _link(target))  # the server may only have restarted, and listing changes nothing


async def call_tool(target: McpTarget, name: str, arguments: dict[str, Any]) -> str:
    async with (await _link(target)).client() as client:
        result = await client.call_tool(name, arguments)
    text = "\n".join(map(_block_text, result.content))
    if not text and result.structured_content is not None:
        text = orjson.dumps(result.structured_content).decode()
    text = redact_headers(clean(text), target.headers)
    if result.is_error:
        raise OutboundError("MCP_TOOL_FAILED", shorten(text, 2000) or _("The tool failed and gave no reason."))
    return text


async def close_mcp() -> None:
    if _links:
        from loops.outbound.mcp_link import close_links

        for key in [key for key in _links if key[0] is asyncio.get_running_loop()]:
            del _links[key]
        await close_links()


def model_name(server: str, tool: str, taken: Container[str] = ()) -> str:
    """SERVER_TOOL in the characters and length that OpenAI allows, and not among `taken`."""
    name = plain = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}")
    attempt = 0
    while len(name) > MAX_NAME_CHARS or name in taken:
        digest = hashlib.sha256(f"{server}/{tool}/{attempt}".encode(errors="replace")).hexdigest()[:6]
        name, attempt = f"{plain[: MAX_NAME_CHARS - 7]}_{digest}", attempt + 1
    return name


class _Program(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    command: str = ""  # empty in the entries of remote servers, which are added in the app
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    disabled: bool = False


class _Config(BaseModel, defer_build=True):
    mcpServers: dict[str, _Program]


def stdio_targets() -> dict[str, McpTarget]:
    """The programs in the operator's QLOOP_MCP_CONFIG file. Raises a Refusal if that file cannot be used."""
    if not (path := os.environ.get("QLOOP_MCP_CONFIG")):
        return {}
    try:
        config = _Config.model_validate_json(Path(path).expanduser().read_text("utf-8-sig", "replace"))
    except OSError as error:
        reason = error.strerror
    except ValidationError as error:  # its own text would quote the file, and the keys in it
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    else:
        return {
            name: McpTarget(f"stdio:{name}", command=(each.command, *each.args), env=each.env, cwd=each.cwd)
            for name, each in config.mcpServers.items()
            if each.command and not each.disabled
        }
    raise Refusal(_("The file named in QLOOP_MCP_CONFIG cannot be used: %(reason)s.") % {"reason": reason})


async def _link(target: McpTarget) -> Link:
    if not _links:  # the first import of the mcp package would hold up the event loop
        await asyncio.to_thread(import_module, "loops.outbound.mcp_link")
    from loops.outbound.mcp_link import Link

    key = asyncio.get_running_loop(), target.key
    link = _links.get(key)
    if link is None or link.retired or link.target != target:
        if link:
            link.retire()
        link = _links[key] = Link(target)
    return link


async def _list(link: Link) -> list[McpTool]:
    tools, cursor = {}, None
    async with link.client(LIST_SECONDS) as client:
        for _page in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                read_only = bool(tool.annotations and tool.annotations.read_only_hint)
                description = clean(tool.description or tool.title or "")
                tools[tool.name] = McpTool(clean(tool.name), description, clean_json(tool.input_schema), read_only)
            if not (cursor := page.next_cursor):
                return list(tools.values())
    message = _("The MCP server's list of tools is longer than %(pages)d pages.")
    raise OutboundError("MCP_FAILED", message % {"pages": MAX_PAGES})


def _block_text(block: Any) -> str:
    if block.type == "resource_link":
        return f"[link: {block.name} {block.uri}]"
    content = block.resource if block.type == "resource" else block
    if (text := getattr(content, "text", None)) is not None:
        return text
    return f"[{block.type} not shown: {getattr(content, 'mime_type', None) or 'binary'}]"
