"""A web server on loopback, whose pages a test sets up, changes and inspects."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str  # as sent, without the query
    query: dict
    headers: Message  # looked up without regard to case
    body: object  # parsed if it is JSON, otherwise text


@dataclass
class Page:
    """`body` is HTML if str, JSON if dict or list, and sent untouched if bytes. A page also answers below its URL."""

    url: str
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    requests: list = field(default_factory=list)

    def encoded(self):
        if isinstance(self.body, bytes):
            return "application/octet-stream", self.body
        if isinstance(self.body, str):
            return "text/html; charset=utf-8", self.body.encode()
        return "application/json", json.dumps(self.body).encode()


class Site:
    def __init__(self, port=0):
        self.pages = {}
        self.requests = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def page(self, body="", status=200, headers=None, delay=0, *, name=""):
        """A page at /NAME, or at a path of its own."""
        name = name or f"page{len(self.pages) + 1}"
        self.pages[name] = Page(f"{self.url}/{name}", body, status, dict(headers or {}), delay)
        return self.pages[name]

    def page_at(self, path):
        names = [name for name in list(self.pages) if f"{path}/".startswith(f"/{name}/")]
        return self.pages[max(names, key=len)] if names else Page("", "No such page.", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        site, target = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        with suppress(ValueError):
            body = json.loads(body)
        request = Request(self.command, target.path, dict(parse_qsl(target.query)), self.headers, body)
        page = site.page_at(target.path)
        status, (content_type, content) = page.status, page.encoded()
        site.requests.append(request)
        page.requests.append(request)
        site.closing.wait(page.delay)
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            for name, value in {"Content-Type": content_type, "Content-Length": len(content), **page.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass
