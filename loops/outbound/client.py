"""The one HTTP client for every URL that an agent or an editor can name."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote

from yarl import URL

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.addresses import guarded_connector, parse_url, refusal_behind
from loops.outbound.errors import OutboundError
from loops.text import clean

if TYPE_CHECKING:
    import aiohttp

__all__ = ["Fetched", "OutboundError", "close_client", "connection_error", "fetch", "is_under", "shared_session"]

MAX_BYTES = 5 * 1024 * 1024
MAX_REDIRECTS = 8
USER_AGENT = "Mozilla/5.0 (compatible; qloop)"

_REDIRECTS = (301, 302, 303, 307, 308)
_CLIMBS = re.compile(r"[/\\]\.\.(?:$|[/\\;\s\x00])")
_sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}


@dataclass(frozen=True)
class Fetched:
    url: str
    status: int
    content_type: str
    text: str
    truncated: bool = False
    binary: bool = False  # `text` is then empty
    body: bytes = field(default=b"", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # names in lower case


async def fetch(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    max_bytes: int = MAX_BYTES,
    seconds: float = 20,
    stay_under: str = "",
) -> Fetched:
    """Any status is an answer. `headers` and `body` go to the origin of `url` alone."""
    import aiohttp

    target = _web_address(url)
    try:
        async with asyncio.timeout(seconds):
            return await _follow(target, method.upper(), dict(headers or {}), body, max_bytes, stay_under)
    except TimeoutError:
        message = _("%(host)s did not answer within %(seconds)g seconds.")
        raise OutboundError("TIMEOUT", message % {"host": target.host, "seconds": seconds}) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise connection_error(error, target.host or "") from None


def is_under(url: str, base_url: str) -> bool:
    """Whether `url` is `base_url` or below it, however the server decodes the path."""
    try:
        target, base = parse_url(url), parse_url(base_url)
    except Refusal:
        return False
    if _origin(target) != _origin(base) or _CLIMBS.search(unquote(unquote(unquote(target.raw_path)))):
        return False
    return f"{target.raw_path}/".startswith(base.raw_path.rstrip("/") + "/")


def shared_session() -> aiohttp.ClientSession:
    """The running event loop's session: guarded, with no cookies and no proxy."""
    import aiohttp

    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        for ended in [each for each in list(_sessions) if each.is_closed()]:
            _sessions.pop(ended).detach()
        _sessions[loop] = aiohttp.ClientSession(
            connector=guarded_connector(limit=0),  # a limit would let one slow site hold up every other
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": USER_AGENT},
            timeout=aiohttp.ClientTimeout(),
            max_field_size=32 * 1024,  # some sites' security policies pass the default of 8 KB
        )
    return _sessions[loop]


async def close_client() -> None:
    if session := _sessions.pop(asyncio.get_running_loop(), None):
        await session.close()


def connection_error(error: BaseException, host: str) -> OutboundError:
    """Names the cause without the library's own text, which may quote a URL or a header."""
    import aiohttp

    if refusal := refusal_behind(error):
        return OutboundError("ADDRESS_REFUSED", refusal.message)
    code, reason = "UNREACHABLE", ""
    match error:
        case aiohttp.ClientConnectorDNSError():
            message = _("The name %(host)s could not be found. Check its spelling.")
        case aiohttp.ClientConnectorCertificateError():
            message = _("The certificate of %(host)s is not trusted: %(reason)s.")
            reason = getattr(error.certificate_error, "verify_message", "").rstrip(".")
        case aiohttp.ClientSSLError():
            message = _("No secure connection to %(host)s could be made. It may speak plain http.")
        case aiohttp.InvalidURL() | UnicodeError():
            code, message = "URL_INVALID", _("%(host)s is not a valid host name or IP address.")
        case ValueError():
            code, message = "REQUEST_INVALID", _("The method or a header of the request to %(host)s is not valid.")
        case OSError(errno=int(number)):
            message, reason = _("%(host)s could not be reached: %(reason)s."), os.strerror(number)
        case aiohttp.ClientConnectorError():
            message = _("%(host)s could not be reached.")
        case _:
            message = _("%(host)s broke off its answer, or sent one that cannot be read.")
    return OutboundError(code, message % {"host": host, "reason": reason})


async def _follow(
    url: URL, method: str, headers: dict[str, str], body: bytes | None, max_bytes: int, stay_under: str
) -> Fetched:
    for _hop in range(MAX_REDIRECTS + 1):
        if stay_under and not is_under(str(url), stay_under):
            message = _("The path, or a redirect from it, leads outside the service's base URL.")
            raise OutboundError("OUTSIDE_BASE_URL", message)
        async with shared_session().request(method, url, headers=headers, data=body, allow_redirects=False) as answer:
            if answer.status not in _REDIRECTS or "Location" not in answer.headers:
                return await _read(answer, max_bytes)
            following = _web_address(answer.headers["Location"], relative_to=url)
            if answer.status == 301 and method == "POST":  # a browser would ask again with GET, and look successful
                message = _("Nothing was done, because the address has moved to %(path)s. Send it there.")
                raise OutboundError("MOVED", message % {"path": following.path})
            if answer.status == 303 or (answer.status == 302 and method == "POST"):
                method, body = "GET", None
        if _origin(following) != _origin(url):
            headers, body = {}, None
            method = method if method == "HEAD" else "GET"
        url = following
    raise OutboundError("TOO_MANY_REDIRECTS", _("%(host)s keeps redirecting.") % {"host": url.host})


async def _read(answer: aiohttp.ClientResponse, max_bytes: int) -> Fetched:
    from loops.outbound.decoding import as_text

    try:
        body, truncated = (await answer.content.readexactly(max_bytes + 1))[:max_bytes], True
    except asyncio.IncompleteReadError as shorter:
        body, truncated = shorter.partial, False
    content_type = answer.content_type if "Content-Type" in answer.headers else ""
    text = await asyncio.to_thread(as_text, body, content_type, answer.charset)
    return Fetched(
        url=str(answer.url.with_user(None)),
        status=answer.status,
        content_type=content_type,
        text=clean(text or ""),
        truncated=truncated,
        binary=text is None,
        body=body,
        headers={name.lower(): clean(value) for name, value in answer.headers.items()},
    )


def _web_address(url: str, relative_to: URL | None = None) -> URL:
    if relative_to:
        with suppress(ValueError):  # refused below
            url = str(relative_to.join(URL(url)))
    try:
        return parse_url(url)
    except Refusal as refusal:
        raise OutboundError("URL_INVALID", refusal.message) from None


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.raw_host, url.port
