"""A real MCP server for a small depot: on loopback as `with McpSite() as server`, or over stdio when run."""

import asyncio
import os
import socket
import threading
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import Response

READ_ONLY = ToolAnnotations(read_only_hint=True)


def depot(calls):
    server = MCPServer("depot", log_level="CRITICAL")

    @server.tool(annotations=READ_ONLY)
    def count(item: str) -> str:
        """How many of an item the depot holds."""
        calls.append(("count", {"item": item}))
        return f"7 of {item}"

    @server.tool()
    def order(item: str, amount: int = 1) -> str:
        """Orders more of an item."""
        calls.append(("order", {"item": item, "amount": amount}))
        return f"Ordered {amount} of {item}"

    @server.tool(annotations=READ_ONLY)
    def jam() -> str:
        """Always fails."""
        raise ToolError("The conveyor is jammed.")

    @server.tool(annotations=READ_ONLY)
    async def wait(seconds: float) -> str:
        """Answers after a while."""
        calls.append(("wait", {"seconds": seconds}))
        await asyncio.sleep(seconds)
        return "Waited"

    @server.tool(annotations=READ_ONLY, structured_output=False)
    def photo():
        """A picture of the shelves."""
        return ["The shelves:", Image(data=b"pixels", format="png")]

    return server


class McpSite:
    """`calls` holds (tool, arguments) for each call that ran, and `headers` those of each HTTP request."""

    def __init__(self, port=0, *, sessions=False):
        """With `sessions`, it speaks only the older protocol, which starts with a handshake."""
        self.calls, self.headers = [], []
        self._socket = socket.create_server(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        app = depot(self.calls).streamable_http_app()

        async def recording(scope, receive, send):
            if scope["type"] == "http":
                self.headers.append({name.decode(): value.decode() for name, value in scope["headers"]})
                if sessions and self.headers[-1].get("mcp-method") == "server/discover":
                    return await Response(status_code=400)(scope, receive, send)
            await app(scope, receive, send)

        config = uvicorn.Config(recording, log_config=None, ws="none", loop="asyncio", timeout_graceful_shutdown=0)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def __enter__(self):
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive(), "the MCP server did not start"
            time.sleep(0.005)
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join(10)


if __name__ == "__main__":
    program = depot([])

    @program.tool(annotations=READ_ONLY)
    def variable(name: str) -> str:
        """An environment variable of this process."""
        return os.environ.get(name, "unset")

    @program.tool()
    def crash() -> str:
        """Ends this process in the middle of the call."""
        os._exit(1)

    program.run()
