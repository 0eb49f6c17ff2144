import httpx
import pytest


@pytest.fixture
def visitor(server):
    """`visitor()`: an HTTP client that is not signed in, and sends its CSRF cookie back as a browser's form would."""
    clients = []

    def add_token(request):
        request.headers["X-CSRFToken"] = request.headers["Cookie"].partition("csrftoken=")[2][:32]

    def make():
        client = httpx.Client(base_url=server.url, timeout=30, trust_env=False, event_hooks={"request": [add_token]})
        client.cookies.set("csrftoken", "t" * 32, domain="127.0.0.1")
        clients.append(client)
        return client

    yield make
    for client in clients:
        client.close()
