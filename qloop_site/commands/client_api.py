"""A server's API, as the commands call it. The standard library's client keeps their start quick."""

import json
import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any
from urllib.parse import urlencode

import click

from qloop_site.commands.client_output import Output, printable

Json = dict[str, Any]
RETRY_SECONDS = 2


class Failure(click.ClickException):
    """The server refused, or could not be reached. It has the shape of the API's errors."""

    exit_code = 2

    def __init__(self, code: str, message: str) -> None:
        super().__init__(printable(message))
        self.code = code


class Server:
    def __init__(self, url: str, token: str | None, out: Output) -> None:
        self.url, self._token, self.out = url.strip().rstrip("/").removesuffix("/api/v1"), (token or "").strip(), out
        if not self.url.startswith(("http://", "https://")):
            raise Failure("url_invalid", "The server's address must start with http:// or https://.")
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise Failure("unauthorized", f"Set QLOOP_TOKEN to an API token. Make one at {self.url}/account.")

    def call(self, method: str, path: str, body: Json | bytes | None = None, **query: Any) -> Any:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        data = json.dumps(body).encode() if isinstance(body, dict) else body
        kind = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        try:
            address = f"{self.url}/api/v1{path}?{urlencode(query, errors='replace')}"
            request = Request(address, data, {"Content-Type": kind, "User-Agent": "qloop"}, method=method)
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with urlopen(request, timeout=300 if isinstance(body, bytes) else 45) as answer:
                return json.loads(answer.read() or "null")
        except HTTPError as refusal:
            raise self._explained(refusal.code, refusal.read()) from None
        except (OSError, HTTPException) as fault:
            message = f"{self.url} cannot be reached: {getattr(fault, 'reason', fault)}. Check QLOOP_URL."
            raise Failure("unreachable", message) from None
        except ValueError:
            raise Failure("not_qloop", f"{self.url} does not answer like qloop. Check QLOOP_URL.") from None

    def _explained(self, status: int, body: bytes) -> Failure:
        try:
            error = json.loads(body)["error"]
            return Failure(error["code"], error["message"])
        except ValueError, LookupError, TypeError:  # a proxy's page, or another program's
            code = "unreachable" if status >= 500 else "not_qloop"
            return Failure(code, f"{self.url} answered with status {status}. Check QLOOP_URL.")

    def insist(self, method: str, path: str, body: Json | None = None, **query: Any) -> Any:
        """For calls that are safe to repeat: it waits out a restart of the server or its database."""
        told = False
        while True:
            try:
                return self.call(method, path, body, **query)
            except Failure as failure:
                if failure.code not in ("unreachable", "unavailable", "server_error", "too_fast"):
                    raise
                if not told:
                    self.out.notice(f"{failure.message} Trying again until it answers.")
            told = True
            time.sleep(RETRY_SECONDS)

    def every(self, path: str, **query: Any) -> Iterator[Json]:
        offset = 0
        while True:
            page = self.call("GET", path, limit=500, offset=offset, **query)
            yield from page["items"]
            if (offset := offset + 500) >= page["count"]:
                return

    def new_chat(self, profile: str | None) -> int:
        if profile is None:
            return self.call("POST", "/chats", {})["id"]
        ids = {each["name"]: each["id"] for each in self.every("/profiles")}
        if profile not in ids:
            raise Failure("not_found", f"There is no profile named “{profile}”. The team has: {', '.join(ids)}.")
        return self.call("POST", "/chats", {"profile": ids[profile]})["id"]


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of every client command, and passes the command its `Server`."""

    @click.option(
        "--url",
        envvar="QLOOP_URL",
        default="http://127.0.0.1:8000",
        show_default=True,
        show_envvar=True,
        help="Server.",
    )
    @click.option("--token", envvar="QLOOP_TOKEN", show_envvar=True, help="API token.")
    @click.option("--json", "as_json", is_flag=True, help="Print JSON, one object on each line.")
    @wraps(command)
    def run(url: str, token: str | None, as_json: bool, **arguments: Any) -> None:
        out = Output(as_json)
        try:
            command(Server(url, token, out), **arguments)
        except Failure as failure:
            out.result({"error": {"code": failure.code, "message": failure.message}})
            raise

    return run
