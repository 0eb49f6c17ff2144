"""Carries the mcp package's HTTP requests over the guarded session, so that the address rule holds for them."""

from collections.abc import AsyncIterator

import aiohttp
import httpx2
from yarl import URL

from loops.i18n import gettext as _
from loops.outbound.client import MAX_BYTES, connection_error, shared_session
from loops.outbound.errors import OutboundError

# aiohttp frames, packs and unpacks bodies itself.
_FRAMING = ("accept-encoding", "connection", "content-encoding", "content-length", "transfer-encoding")
_TIMEOUT = aiohttp.ClientTimeout(connect=10)


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Also remembers how the last message fared, since the mcp package reports only that it failed."""

    def __init__(self) -> None:
        self._host = ""
        self._outcome: Exception | int = 200

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = URL(str(request.url), encoded=True).with_user(None)
        self._host = url.host or ""
        try:
            answer = await shared_session().request(
                request.method,
                url,
                headers=[(name, value) for name, value in request.headers.items() if name not in _FRAMING],
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=_TIMEOUT,
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self.failed(request, error) from None
        if request.method == "POST":
            self._outcome = answer.status
        # The package follows a redirect within the origin only, and would log any other in full.
        if answer.status // 100 == 3 and not _stays(url, answer.headers.get("Location", "")):
            answer.close()
            raise httpx2.TransportError("redirected elsewhere")
        headers = [(name, value) for name, value in answer.raw_headers if name.decode().lower() not in _FRAMING]
        return httpx2.Response(answer.status, headers=headers, stream=_Body(self, request, answer))

    def failed(self, request: httpx2.Request, error: Exception) -> httpx2.TransportError:
        if request.method == "POST":  # the other requests carry no message
            self._outcome = error
        return httpx2.TransportError(type(error).__name__)

    def explain(self) -> OutboundError | None:
        match self._outcome:
            case OverflowError():
                message = _("The MCP server's answer is larger than %(size)d MB. Ask it for less.")
                return OutboundError("TOO_LARGE", message % {"size": MAX_BYTES >> 20})
            case Exception() as error:
                return connection_error(error, self._host)
            case 401 | 403:
                message = _("The MCP server answered with status %(status)d. Check the key in its headers.")
            case int(status) if status // 100 == 3:
                message = _("The MCP server redirects elsewhere (status %(status)d). Register its final URL.")
            case int(status) if status == 429 or status >= 500:
                message = _("The MCP server answered with status %(status)d. Try again later.")
            case _:
                return None
        return OutboundError("MCP_FAILED", message % {"status": self._outcome})


class _Body(httpx2.AsyncByteStream):
    def __init__(self, transport: GuardedTransport, request: httpx2.Request, answer: aiohttp.ClientResponse) -> None:
        self._transport, self._request, self._answer = transport, request, answer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._answer.content.iter_any():
                if (size := size + len(chunk)) > MAX_BYTES:
                    raise OverflowError
                yield chunk
        except (aiohttp.ClientError, OSError, OverflowError) as error:
            raise self._transport.failed(self._request, error) from None

    async def aclose(self) -> None:
        self._answer.release()


def _stays(url: URL, location: str) -> bool:
    try:
        return url.join(URL(location)).origin() == url.origin()
    except ValueError:
        return False
