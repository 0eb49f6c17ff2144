"""The OpenAI SDK on aiohttp, with the per-request work that qloop has no use for left out. Slow to import."""

import time
from collections.abc import AsyncIterator
from functools import lru_cache, partial
from typing import Any
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai

from loops.llm import diagnosis
from loops.llm.types import Endpoint, Fault
from loops.outbound.addresses import guarded_connector, refusal_behind

CONNECT_SECONDS = 15
MAX_ANSWER_BYTES = 64 * 2**20
_STALE_SECONDS = 1
_HEADERS_READ = ("retry-after", "retry-after-ms", "location")
# Naming these spares the SDK a deep copy of each default, and a random key that it never sends.
_OPTIONS: openai.RequestOptions = {
    "headers": {},
    "params": {},
    "max_retries": 0,
    "timeout": None,
    "idempotency_key": "unused",
    "security": {"bearer_auth": True},
}


class Body(httpx2.AsyncByteStream):
    """An answer's bytes as they arrive."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    @property
    def ended(self) -> bool:
        return self._response.content.at_eof()

    async def read(self) -> bytes:
        """Whatever has arrived, or nothing at the end."""
        content = self._response.content
        try:
            data = await content.readany()
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("broken_stream", "The connection broke in the middle of the answer.", "passing") from error
        if content.total_bytes > MAX_ANSWER_BYTES:
            raise Fault("bad_answer", f"The answer is longer than {MAX_ANSWER_BYTES} bytes.", "lasting")
        return data

    def close(self) -> None:
        """Keeps the connection if the answer was read to its end, and hangs up otherwise."""
        self._response.release()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while data := await self.read():
                yield data
        finally:
            self.close()

    async def aclose(self) -> None:
        self.close()


class _AiohttpClient(httpx2.AsyncClient):
    """Sends straight through aiohttp: no cookies, and no redirects, which would carry the key elsewhere."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False, timeout=None)
        self._session = session
        self._has_connection = False

    def build_request(self, method: str, url: httpx2.URL | str, **options: Any) -> httpx2.Request:
        content = httpx2.ByteStream(options.get("content") or b"")
        # aiohttp takes the headers as they are, so httpx need not parse them again.
        headers = [header for header in options["headers"] if not header[0].startswith("x-stainless")]
        request = httpx2.Request(method, url, stream=content, extensions={"headers": headers})
        request.read()
        return request

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            answer = await self._send(request)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _connection_fault(error) from error
        names = _HEADERS_READ if answer.status >= 300 else ()
        kept = [
            (name.encode(), answer.headers[name].encode(errors="replace")) for name in names if name in answer.headers
        ]
        return httpx2.Response(answer.status, headers=kept, stream=Body(answer), request=request)

    async def _send(self, request: httpx2.Request) -> aiohttp.ClientResponse:
        reusing, started = self._has_connection, time.monotonic()
        url, headers = str(request.url), request.extensions["headers"]
        while True:
            try:
                answer = await self._session.request(
                    request.method, url, headers=headers, data=request.content or None, allow_redirects=False
                )
            except aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError:
                # A kept connection that was closing as it was reused is no fault: llama.cpp closes after each stream.
                self._has_connection = False
                if not reusing or time.monotonic() - started > _STALE_SECONDS:
                    raise
                reusing = False
            else:
                self._has_connection = True
                return answer

    async def aclose(self) -> None:
        await self._session.close()


class _Sdk(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        # Leaves out the headers that the SDK takes from OPENAI_* variables, which belong to the operator.
        return {"Content-Type": "application/json", "User-Agent": "qloop"}


class Transport:
    """Requests to one endpoint. Every failure is a `Fault`."""

    def __init__(self, endpoint: Endpoint) -> None:
        key = endpoint.api_key.strip() or "none"  # the SDK refuses an empty key
        if not (key.isascii() and key.isprintable()):
            raise Fault("bad_key", "The key holds characters that cannot be sent.", "account")
        try:
            self._base = urlsplit(endpoint.base_url.strip())
            host = httpx2.URL(self._base.geturl()).host
        except ValueError, httpx2.InvalidURL:
            host = ""
        if not host or self._base.scheme not in ("http", "https") or "@" in self._base.netloc:
            raise Fault("wrong_address", "The base URL must be an http(s) address with no login in it.", "lasting")
        connect = aiohttp.TCPConnector if endpoint.trusted else guarded_connector
        # A proxy would hide the real address from the guard, so only trusted connections use one.
        proxied = endpoint.trusted and self._base.scheme == "https" and not proxy_bypass(host)
        session = aiohttp.ClientSession(
            connector=connect(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            proxy=getproxies().get("https") if proxied else None,
        )
        self._sdk = _Sdk(
            api_key=key,
            admin_api_key="",
            base_url=self._base.geturl(),
            max_retries=0,
            timeout=None,
            http_client=_AiohttpClient(session),
        )

    async def open(self, path: str, content: bytes | None = None) -> Body:
        """Posts `content`, or gets when there is none. The caller closes the body."""
        send: Any = self._sdk.get if content is None else partial(self._sdk.post, content=content)
        try:
            response = await send(_url(self._base, path), cast_to=httpx2.Response, options=_OPTIONS, stream=True)
        except openai.APIStatusError as error:
            raise diagnosis.of_answer(error.status_code, error.response.content, error.response.headers) from None
        return response.stream

    async def close(self) -> None:
        await self._sdk.close()


@lru_cache(maxsize=256)
def _url(base: SplitResult, path: str) -> str:
    root = base.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return base._replace(path=f"{root}/{path}", fragment="").geturl()


def _connection_fault(error: BaseException) -> Fault:
    if refusal := refusal_behind(error):
        return Fault("private_address", refusal.message, "lasting")
    if isinstance(error, aiohttp.ClientSSLError):
        return Fault("tls_error", str(error), "lasting")
    if isinstance(error, aiohttp.ClientConnectorError):
        reason = "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else error.strerror
        return Fault("unreachable", f"Cannot connect to {error.host}:{error.port}: {reason}", "passing")
    if isinstance(error, TimeoutError):
        return Fault("unreachable", f"No connection within {CONNECT_SECONDS} seconds.", "passing")
    if isinstance(error, ValueError):
        return Fault("wrong_address", "The base URL is not a valid address.", "lasting")
    if isinstance(error, aiohttp.ClientResponseError):
        return Fault("not_an_api", "The server does not answer in HTTP.", "lasting")
    return Fault("broken_stream", "The server closed the connection without an answer.", "passing")
