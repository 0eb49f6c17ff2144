"""Reading pages, and watching them over a real WebSocket."""

import json
from contextlib import contextmanager, suppress

from lxml import html
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect


def parsed(answer):
    if not isinstance(answer, str):
        assert answer.status_code < 500, answer.text[:2000]
    return html.document_fromstring(f"<div>{answer if isinstance(answer, str) else answer.text}</div>")


def words(tree, selector="body"):
    return [" ".join(each.text_content().split()) for each in tree.cssselect(selector)]


@contextmanager
def watching(client, path, origin=None, **cursor):
    """The socket of a page that `client` has loaded."""
    site = str(client.base_url).rstrip("/")
    headers = {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in client.cookies.jar)}
    url = site.replace("http", "ws", 1) + path
    with connect(url, origin=origin or site, additional_headers=headers, proxy=None, max_size=None) as socket:
        with suppress(ConnectionClosed):  # a refusal may come first
            socket.send(json.dumps(cursor))
        yield socket


def heard(socket, last_words):
    """Everything that arrives, up to the message that holds these words."""
    received = ""
    while last_words not in received:
        received += socket.recv(10)
    return parsed(received)


def close_code(socket):
    try:
        while True:
            socket.recv(10)
    except ConnectionClosed as closed:
        return closed.rcvd.code
