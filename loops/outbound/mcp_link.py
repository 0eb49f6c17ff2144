"""A kept connection to one MCP server."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.addresses import parse_url
from loops.outbound.errors import OutboundError
from loops.outbound.mcp_transport import GuardedTransport
from loops.outbound.redaction import redact_headers
from loops.text import clean, shorten

if TYPE_CHECKING:
    from loops.outbound.mcp import McpTarget

CONNECT_SECONDS = 60  # a program started through npx or uvx may first have to be downloaded
CALL_SECONDS = 900  # a last resort: the profile's tool time-out cancels a call first
CLOSE_SECONDS = 8
# Servers forget idle sessions, and the call that finds that out is lost.
IDLE_SECONDS = 240

_open: set[Link] = set()


class Link:
    """The client lives in a task of its own, since it must be closed by the task that opened it."""

    def __init__(self, target: McpTarget) -> None:
        self.target = target
        self.retired = False
        self._client: Client | None = None
        self._failure: BaseException | None = None
        self._transport = GuardedTransport()
        self._callers = 0
        self._settled, self._unwanted = asyncio.Event(), asyncio.Event()
        self._idle: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._live(), context=contextvars.Context())
        _open.add(self)
        self._task.add_done_callback(self._ended)

    @property
    def connected(self) -> bool:
        return self._client is not None

    def retire(self) -> None:
        """No new caller gets this link. It closes once the calls under way have ended."""
        self.retired = True
        if not self._callers:
            self._unwanted.set()

    @asynccontextmanager
    async def client(self, seconds: float = CALL_SECONDS) -> AsyncIterator[Client]:
        """Whatever goes wrong in the block leaves it as an OutboundError."""
        self._callers += 1
        try:
            async with asyncio.timeout(seconds):
                await self._settled.wait()
                if self._client is None:
                    raise self._explain(self._failure)
                yield self._client
        except OutboundError:
            raise
        except Exception as error:
            if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                self.retired = self.retired or self.connected  # one that is still starting keeps its chance
            raise self._explain(error) from None
        finally:
            self._callers -= 1
            self._rest()

    def _rest(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self.retired:
            self.retire()
        elif not self._callers and not self.target.command:
            self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.retire)

    async def _live(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as connecting, AsyncExitStack() as stack:
                self._client = await self._connect(stack)
                connecting.reschedule(None)
                self._settled.set()
                await self._unwanted.wait()
        except Exception as error:
            self._failure = error

    def _ended(self, _task: asyncio.Task[None]) -> None:
        self.retired, self._client = True, None
        self._settled.set()
        _open.discard(self)

    async def _connect(self, stack: AsyncExitStack) -> Client:
        target = self.target
        if target.command:  # the child gets PATH, HOME and the like from the mcp package, and nothing else of ours
            program, *arguments = target.command
            server = StdioServerParameters(command=program, args=arguments, env=dict(target.env), cwd=target.cwd)
            return await stack.enter_async_context(Client(server, cache=None, validate_tool_results=False))
        http = httpx2.AsyncClient(transport=self._transport, headers=dict(target.headers), trust_env=False)
        await stack.enter_async_context(http)
        stream = streamable_http_client(str(parse_url(target.url)), http_client=http, keep_open_on_network_error=True)
        return await stack.enter_async_context(Client(stream, cache=None, validate_tool_results=False))

    def _explain(self, error: BaseException | None) -> OutboundError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if explained := self._transport.explain():
            return explained
        match error:
            case Refusal():
                return OutboundError("URL_INVALID", error.message)
            case TimeoutError():
                return OutboundError("TIMEOUT", _("The MCP server did not answer in time."))
            case OSError() if self.target.command:
                message = _("The MCP server's program could not be started: %(reason)s.")
                return OutboundError("UNREACHABLE", message % {"reason": error.strerror})
            case SessionNotFoundError():
                return OutboundError("UNREACHABLE", _("The MCP server had restarted and did nothing. Call it again."))
            case ConnectionClosedError() | None:
                message = _("The connection to the MCP server was lost. A call under way may have taken effect.")
                return OutboundError("UNREACHABLE", message)
            case MCPError() if self.connected:
                reason = shorten(redact_headers(clean(error.message), self.target.headers), 500)
                return OutboundError("MCP_FAILED", _("The MCP server refused: %(reason)s") % {"reason": reason})
        message = _("The answer is not that of an MCP server. Check its address: most end in /mcp.")
        return OutboundError("MCP_FAILED", message)


async def close_links() -> None:
    """Ends every link of the running event loop, and with them the programs that they started."""
    links = [link for link in _open if link._task.get_loop() is asyncio.get_running_loop()]
    for link in links:
        link._unwanted.set()
        if not link.connected:
            link._task.cancel()
    if links:
        await asyncio.wait([link._task for link in links], timeout=CLOSE_SECONDS)
