"""The address rule: qloop connects to public addresses, and to those that QLOOP_ALLOW_PRIVATE lists."""

import asyncio
import logging
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from yarl import URL

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.text import shorten

if TYPE_CHECKING:
    import aiohttp

logger = logging.getLogger(__name__)

MAX_URL_CHARS = 8000
LOOKUP_SECONDS = 5

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not on the internet, although some versions of Python call them global. The last is Azure's host agent.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32")]


class AddressRefused(OSError, Refusal):
    """An OSError to the libraries that connect, and a Refusal to a form."""

    code = "address_refused"

    @classmethod
    def of(cls, host: str, port: int) -> AddressRefused:
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return cls(
            _("%(host)s is not a public address. To reach it, the operator adds %(place)s to QLOOP_ALLOW_PRIVATE.")
            % {"host": host, "place": place}
        )

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


@dataclass(frozen=True)
class _Entry:
    target: str | IPv4Network | IPv6Network
    port: int | None = None

    def covers(self, host: str, address: IPv4Address | IPv6Address, port: int) -> bool:
        if self.port not in (None, port):
            return False
        return host == self.target if isinstance(self.target, str) else address in self.target


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet. One that carries an IPv4 address inside is judged by that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carried = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if carried is None and ip not in _GLOBAL_UNICAST:
            return False
        ip = carried or ip
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


def check_address(host: str, address: str, port: int) -> None:
    """Raises AddressRefused unless `host`, which was found at the IP `address`, may be reached."""
    if not _permitted(host, address, port, os.environ.get("QLOOP_ALLOW_PRIVATE", "")):
        raise AddressRefused.of(host, port)


async def permitted_addresses(host: str, port: int) -> list[str]:
    """The IP addresses of `host` that may be reached. Raises AddressRefused if there is none, OSError if unknown."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise socket.gaierror(str(error)) from error
    setting = os.environ.get("QLOOP_ALLOW_PRIVATE", "")
    addresses = dict.fromkeys(str(info[4][0]) for info in found)
    if permitted := [address for address in addresses if _permitted(host, address, port, setting)]:
        return permitted
    raise AddressRefused.of(host, port)


async def check_host(host: str, port: int) -> None:
    """An early refusal. A name that cannot be looked up now passes, since the connection is checked again."""
    try:
        await asyncio.wait_for(permitted_addresses(host, port), LOOKUP_SECONDS)
    except AddressRefused:
        raise
    except OSError:
        return


async def check_url(url: str) -> None:
    """For forms: raises a Refusal if `url` is no web address, or one that the rule will not let through."""
    parsed = parse_url(url)
    await check_host(parsed.raw_host or "", parsed.port or 0)


def check_numeric_url(url: str) -> None:
    """`check_url` with no look-up, for a line that is still being typed. A name passes."""
    parsed = parse_url(url)
    with suppress(ValueError):
        check_address(parsed.raw_host or "", parsed.raw_host or "", parsed.port or 0)


def parse_url(url: str) -> URL:
    """An http or https URL, or a Refusal."""
    if len(url) <= MAX_URL_CHARS:
        with suppress(ValueError):
            parsed = URL(url.strip())
            if parsed.scheme in ("http", "https") and parsed.host and parsed.port and " " not in parsed.host:
                return parsed.with_fragment(None)
    shown = shorten(url.rpartition("@")[2].partition("?")[0], 80)  # neither a password nor a key in the query
    message = _("“%(url)s” is not a web address. Write it in full, starting with http:// or https://.")
    raise Refusal(message % {"url": shown}, "url_invalid")


def guarded_connector(**tcp_connector_options: Any) -> aiohttp.TCPConnector:
    """A connector that obeys the rule. aiohttp wraps its AddressRefused, keeping the text: see `refusal_behind`."""
    from loops.outbound.connector import GuardedConnector

    return GuardedConnector(**tcp_connector_options)


def refusal_behind(error: BaseException | None) -> AddressRefused | None:
    """The AddressRefused that a library's own error wraps, if any."""
    while error is not None and not isinstance(error, AddressRefused):
        error = error.__cause__
    return error


@lru_cache(maxsize=1024)
def _permitted(host: str, address: str, port: int, setting: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    return is_public(address) or any(entry.covers(_plain(host), ip, port) for entry in _entries(setting))


@lru_cache(maxsize=8)
def _entries(setting: str) -> tuple[_Entry, ...]:
    entries = []
    for text in setting.replace(",", " ").split():
        try:
            entries.append(_entry(text))
        except ValueError:
            logger.warning("QLOOP_ALLOW_PRIVATE: ignoring %r, which is not a host, host:port or CIDR range", text)
    return tuple(entries)


def _entry(text: str) -> _Entry:
    with suppress(ValueError):
        return _Entry(ip_network(text, strict=False))
    parts = urlsplit(f"//{text}")
    if not parts.hostname or parts.netloc != text:
        raise ValueError(text)
    with suppress(ValueError):
        return _Entry(ip_network(parts.hostname), parts.port)
    return _Entry(_plain(parts.hostname.encode("idna").decode()), parts.port)


def _plain(host: str) -> str:
    return host.lower().rstrip(".")
