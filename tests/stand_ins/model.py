"""A scripted model provider on loopback, for sync and async tests.

    with ModelServer() as server:
        model = server.model(calls("note_add", text="hi"), says("Noted.") + finalizes("done"))
        ...  # point a connection at model.base_url and model.name
        model.requests[1].results

A step is what `says`, `calls`, `finalizes`, `fails`, `frames`, `page` or `hangs_up` return, or a function from the
request to one of those. Any step can wait first: `.after(seconds)` or `.after(a threading.Event)`.
"""

import json
import select
import socket
import socketserver
import threading
import time
import uuid
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler

DONE = b"data: [DONE]\n\n"


class Received:
    """One request. `hung_up` is set if the client leaves while its answer is waiting."""

    def __init__(self, path, headers, raw, port):
        self.path, self.raw, self.client_port = path, raw, port
        self.headers = {name.lower(): value for name, value in headers.items()}
        self.body = json.loads(raw) if raw else {}
        self.messages = self.body.get("messages") or self.body.get("input") or []
        self.tools = [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]
        self.at = time.monotonic()
        self.hung_up = threading.Event()

    def texts(self, role=None):
        contents = [each.get("content") or "" for each in self.messages if role in (None, each.get("role"))]
        return ["".join(part["text"] for part in each) if isinstance(each, list) else each for each in contents]

    @property
    def text(self):
        return "\n".join(self.texts())

    @property
    def system(self):
        return "\n".join(self.texts("system"))

    @property
    def results(self):
        return self.texts("tool")


@dataclass(frozen=True, kw_only=True)
class Step:
    wait: float | threading.Event = 0

    def after(self, wait):
        return replace(self, wait=wait)


@dataclass(frozen=True)
class Page(Step):
    status: int
    content: bytes
    headers: dict

    def play(self, line):
        line.begin(self.status, {**self.headers, "Content-Length": len(self.content)})
        line.wfile.write(self.content)


@dataclass(frozen=True)
class Frames(Step):
    parts: tuple
    drop: bool = False

    def play(self, line):
        line.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for part in self.parts:
            if isinstance(part, dict | list):
                part = sse(part)
            if not isinstance(part, bytes):
                line.hold(part)
            elif part:
                line.wfile.write(f"{len(part):x}\r\n".encode() + part + b"\r\n")
        if self.drop:
            raise ConnectionAbortedError
        line.wfile.write(b"0\r\n\r\n")


class HangUp(Step):
    def play(self, line):
        raise ConnectionAbortedError


@dataclass(frozen=True)
class Answer(Step):
    text: str = ""
    calls: tuple = ()
    usage: dict | None = field(default_factory=lambda: usage(100, 10))

    def __add__(self, other):
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)

    def costing(self, input, output, cached=0, **more):
        return replace(self, usage=usage(input, output, cached, **more))

    def without_usage(self):
        return replace(self, usage=None)

    def events(self):
        yield delta(role="assistant")
        for start in range(0, len(self.text), step := len(self.text) // 3 + 1):
            yield delta(content=self.text[start : start + step])
        for index, (name, arguments) in enumerate(self.calls):
            yield call_piece(name, arguments[:5], id=f"call_{uuid.uuid4().hex[:12]}", index=index)
            yield call_piece(None, arguments[5:], index=index)
        yield finish("tool_calls" if self.calls else "stop")
        if self.usage:
            yield {"choices": [], "usage": self.usage}

    def play(self, line):
        Frames((b"".join(map(sse, self.events())) + DONE,)).play(line)


def says(text):
    return Answer(text=text)


def calls(name, /, **arguments):
    return calls_with(name, json.dumps(arguments))


def calls_with(name, written):
    """A call whose arguments are this text, valid or not."""
    return Answer(calls=((name, written),))


def finalizes(text="done", **more):
    return calls("finalize", capsule_text=text, **more)


def fails(status, message="Refused.", code=None, headers=None, **more):
    return page({"error": {"message": message, "code": code, **more}}, status, headers)


def page(content, status=200, headers=None):
    """A whole HTTP answer: HTML for a string, JSON for anything else."""
    kind, text = ("text/html", content) if isinstance(content, str) else ("application/json", json.dumps(content))
    return Page(status, text.encode(), {"Content-Type": kind, **(headers or {})})


def frames(*parts, drop=False):
    """A raw stream. A dict is an event, bytes go unchanged, and seconds or an Event pause it. `drop` cuts the line."""
    return Frames(parts, drop)


def hangs_up():
    return HangUp()


def sse(event):
    return f"data: {json.dumps(event)}\n\n".encode()


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def call_piece(name, arguments, **fields):
    function = {"name": name, "arguments": arguments} if name else {"arguments": arguments}
    return delta(tool_calls=[{"function": function, **fields}])


def finish(reason="stop"):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def usage(input, output, cached=0, **more):
    counts = {"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}
    return counts | {"prompt_tokens_details": {"cached_tokens": cached}} | more


class Model:
    """Requests that offer tools take the steps in order, and then `then`. The others get `plain`."""

    def __init__(self, base_url, name, steps, then):
        self.base_url, self.name, self.then = base_url, name, then or finalizes("done")
        self.plain = says("A plain reply.")
        self.listing = page({"data": [{"id": name}]})
        self.requests, self.plain_requests = [], []
        self._steps = list(steps)
        self._lock = threading.Lock()

    def add(self, *steps):
        self._steps.extend(steps)

    def step_for(self, request):
        if request.path.endswith("/models"):
            return self.listing
        with self._lock:
            (self.requests if request.tools else self.plain_requests).append(request)
            asked = [call["id"] for message in request.messages for call in message.get("tool_calls", ())]
            answered = [message["tool_call_id"] for message in request.messages if message.get("role") == "tool"]
            if asked != answered:
                return fails(400, f"The calls {asked} do not match the results {answered}.")
            if not request.tools:
                return self.plain
            return self._steps.pop(0) if self._steps else self.then


class _Line(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.received = Received(self.path, self.headers, raw, self.client_address[1])
        model = self.server.models.get(self.path.split("/")[1])
        step = model.step_for(self.received) if model else fails(404, "No such route.")
        while callable(step):
            step = step(self.received)
        self.hold(step.wait)
        step.play(self)

    do_GET = do_POST

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def hold(self, wait):
        gate = wait if isinstance(wait, threading.Event) else threading.Event()
        end = time.monotonic() + (120 if gate is wait else wait)
        while (left := end - time.monotonic()) > 0 and not gate.wait(min(left, 0.01)):
            if self.server.closed or select.select([self.connection], [], [], 0)[0]:
                self.received.hung_up.set()
                raise ConnectionAbortedError

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True


class ModelServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = socket.SOMAXCONN

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Line)
        self.address = "{}:{}".format(*self.server_address)
        self.models = {}
        self.closed = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closed = True
        self.shutdown()
        self.server_close()

    def model(self, *steps, then=None, name="stand-in"):
        """A script at a base URL of its own."""
        key = uuid.uuid4().hex[:8]
        self.models[key] = Model(f"http://{self.address}/{key}/v1", name, steps, then)
        return self.models[key]
