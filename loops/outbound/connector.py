"""The address rule as an aiohttp connector. Apart from addresses.py, since aiohttp is slow to import."""

import socket
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp.connector import Connection

from loops.outbound.addresses import AddressRefused, check_address

# aiohttp gives a socket factory the IP address alone, and the operator may have listed the name.
_host: ContextVar[str] = ContextVar("host")


def _checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, address = info
    check_address(_host.get(), str(address[0]), int(address[1]))
    return socket.socket(family, kind, protocol)


class GuardedConnector(aiohttp.TCPConnector):
    """Checks the very address that each socket is made for, so no second look-up can answer differently."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, socket_factory=_checked_socket)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        host = req.url.raw_host or ""
        token = _host.set(host)
        try:
            connection = await super().connect(req, *args, **kwargs)
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.os_error, AddressRefused):
                raise error.os_error from None
            raise
        finally:
            _host.reset(token)
        try:  # a kept connection needed no new socket
            if connection.transport and (peer := connection.transport.get_extra_info("peername")):
                check_address(host, peer[0], peer[1])
        except AddressRefused:
            connection.close()
            raise
        return connection
