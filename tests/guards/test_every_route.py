"""Walks every route and socket as those who must be kept out.

The rule: a stranger gets the login, another team's ids are unknown, a viewer reads and cannot write. The tables hold
the exceptions. A route whose area or id is not known here fails the walk.
"""

import re
from fnmatch import fnmatchcase

import pytest
from django.apps import apps
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from loops.models import Chat
from loops.web.sockets import NOT_ALLOWED, socket_routes
from tests.guards.routes import PARAMETER, address, least_body, subjects, templates

MARK = "zqmark"
AREAS = """account approvals audit characters chats connections crontab http-services imports inbox invitations library
lorebooks mcp-servers members notifiers presets profiles runs settings studio tasks team teams tokens usage usage.csv
welcome models chat prompts"""
# What anyone gets, signed in or not.
PUBLIC = {
    "/": 302,
    "/login": 200,
    "/logout": 302,
    "/healthz": 200,
    "/metrics": 404,
    "/api/v1/": 404,
    "/api/v1/openapi.json": 200,
    "/setup/<>": 404,
    "/join/<>": 404,
    "/hooks/<>": 404,
}
# These patterns leave out /api/v1, so one line covers a page and its API route.
VIEWERS_POST = ["/account", "/account/password", "/account/tokens", "/tokens", "/teams/switch", "/tasks/preview"]
VIEWERS_DO_NOT_READ = [
    "/welcome",
    "/audit",
    "/invitations",
    "/http-services",
    "/mcp-servers",
    "/team/export",
    "/settings/audit",
    "/settings/export",
    "/settings/*/*",
]
PERSONAL = {"tokens", "drafts", "studio"}  # even in their own team, only one member finds these
IN_A_CHAT = {"chats", "runs", "tasks", "approvals", "cases"}


def short(template):
    return PARAMETER.sub("<>", template).removeprefix("/api/v1")


def is_among(template, patterns):
    return any(fnmatchcase(short(template), pattern) for pattern in patterns)


def everything_stored():
    models = [model for app in ("loops", "studio") for model in apps.get_app_config(app).get_models()]
    rows = {model.__name__: list(model.objects.order_by("pk").values()) for model in models}
    for member in rows["Membership"]:
        del member["read_up_to"]  # opening the inbox moves it
    return rows


class Walk:
    def __init__(self, server, pages, url):
        self.server, self.pages, self.url = server, pages, url
        self.document = server.http.get("/api/v1/openapi.json").json()
        self.operations = {re.sub(r"{\w+}", "<>", path): each for path, each in self.document["paths"].items()}
        self.methods, self.clients, self.faults = {}, {}, []

    def send(self, who, method, template, ids, **options):
        """As that member, by token or by session as the route wants. `None` is a stranger."""
        path = address(template, ids)
        if not template.startswith(("/api/", "/v1/")):
            if who not in self.clients:
                self.clients[who] = self.pages(who or self.anyone)
                if not who:
                    self.clients[who].cookies.delete("sessionid")
            return self.clients[who].request(method, path, **({"data": {"role": "owner"}} | options))
        operation = self.operations.get(PARAMETER.sub("<>", template), {}).get(method.lower(), {})
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        body = least_body(schema, self.document, self.url) if schema else {}
        headers = {"Authorization": f"Bearer {who.token}"} if who else {}
        return self.server.http.request(method, path, headers=headers, **({"json": body} | options))

    def expect(self, role, who, method, template, ids, statuses, **options):
        answer = self.send(who, method, template, ids, **options)
        leaks = role != "viewer" and role != "owner" and MARK in answer.text
        if answer.status_code not in statuses or leaks:
            self.faults.append(f"{method} {template} as {role}: {answer.status_code}{', with our data' * leaks}")
        return answer


def test_every_route_keeps_out_strangers_other_teams_and_viewers(api, server, pages, web, furnish):
    viewer, editor, rival = api.colleague("viewer"), api.colleague(), api.stranger()
    ours, theirs = furnish(api, MARK), furnish(rival, "other")
    server.stop_engine()
    walk, guarded = Walk(server, pages, web.url), []
    walk.anyone = editor
    for who in (api, viewer, editor, rival):
        walk.send(who, "GET", "/teams", {})  # signs in
    stored = everything_stored()

    for template in templates():
        public = PUBLIC.get(PARAMETER.sub("<>", template))
        area = short(template).removeprefix("/v1").split("/")[1]
        if not public and (area not in AREAS.split() or set(subjects(template)) - set(ours)):
            walk.faults.append(f"{template} is not known to this test")
            continue
        for_program = template.startswith(("/api/", "/v1/"))
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            answer = walk.send(None, method, template, ours)
            if answer.status_code == 405 or (public and method != "GET" and template in ("/login", "/metrics")):
                continue
            sent_to_login = answer.headers.get("location", "").startswith("/login")
            if not (answer.status_code == (public or 401) if public or for_program else sent_to_login):
                walk.faults.append(f"{method} {template} as a stranger: {answer.status_code}")
            if not public:
                guarded.append((method, template))

    filters = {"params": {name: ours[f"{name}s"] for name in ("task", "chat", "run", "profile", "character")}}
    for method, template in guarded:
        named = subjects(template)
        if named:
            walk.expect("another team", rival, method, template, ours, (404,))
        elif method == "GET":
            walk.expect("another team", rival, method, template, ours, (200, 302, 404, 422))
            walk.expect("another team", rival, method, template, ours, (200, 302, 404, 422), **filters)
        if len(named) > 1:  # our part, under their own whole
            walk.expect("another team", rival, method, template, ours | {named[0]: theirs[named[0]]}, (404,))

        if PERSONAL & set(named):
            walk.expect("a colleague", editor, method, template, ours, (404,))
            walk.expect("viewer", viewer, method, template, ours, (403, 404))
        elif method == "GET" and not is_among(template, VIEWERS_DO_NOT_READ):
            walk.expect("viewer", viewer, method, template, ours, (200,), **filters if not named else {})
        elif method == "GET" or not is_among(template, VIEWERS_POST):
            walk.expect("viewer", viewer, method, template, ours, (403,))

    changed = [name for name, rows in everything_stored().items() if rows != stored[name]]
    Chat.objects.update(shared=False)
    for method, template in guarded:
        if IN_A_CHAT & set(subjects(template)):
            walk.expect("a colleague, in a private chat", editor, method, template, ours, (404,))
    assert len(guarded) > 100
    assert not walk.faults and not changed, "\n".join([*walk.faults, f"Changed: {changed}"])


def test_every_socket_checks_the_login_the_team_and_the_origin(api, server, session_cookie, furnish):
    ours, viewer, rival = furnish(api, MARK), api.colleague("viewer"), api.stranger()

    def heard(template, who, origin=server.url):
        """The first message, or the code with which the socket was closed."""
        headers = {"Cookie": "=".join(session_cookie(who))} if who else {}
        url = f"ws{server.url[4:]}{address(template, ours)}"
        with connect(url, origin=origin, additional_headers=headers, proxy=None) as socket:
            try:
                socket.send('{"panel": "panel"}')
                return socket.recv(20)
            except ConnectionClosed as closed:
                return closed.rcvd.code

    for template in templates(socket_routes()):
        named = set(subjects(template))
        assert isinstance(heard(template, api), str), template
        assert heard(template, None) == NOT_ALLOWED, template
        assert heard(template, api, origin="https://elsewhere.example") == NOT_ALLOWED, template
        assert heard(template, api, origin=None) == NOT_ALLOWED, template
        assert heard(template, rival) == NOT_ALLOWED if named else MARK not in heard(template, rival), template
        assert (heard(template, viewer) == NOT_ALLOWED) == bool(PERSONAL & named), template


@pytest.mark.parametrize("pattern", [*VIEWERS_POST, *VIEWERS_DO_NOT_READ])
def test_each_exception_names_a_route(pattern):
    assert any(is_among(template, [pattern]) for template in templates())
