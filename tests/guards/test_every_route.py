"""Walks every route and socket as those who must be kept out.

The rule: a stranger gets the login, another team's ids are unknown, a viewer reads and cannot write. The tables hold
the exceptions. A route whose area or id is not known here fails the walk.
"""

import re
from fnmatch import fnmatchcase

import lxml.html
from django.apps import apps
from django.db.models import F
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from loops.models import Chat, TeamOwned
from loops.web.sockets import NOT_ALLOWED, socket_routes
from tests.guards.routes import PARAMETER, address, least_body, subjects, templates
from tests.stand_ins.model import finalizes

MARK, PRIVATE = "zqmark", "zqprivate"
AREAS = """account approvals audit characters chat chats connections crontab http-services imports inbox invitations
library lorebooks mcp-servers members models notifiers presets profiles prompts runs settings studio task-list tasks
team teams tokens usage usage.csv welcome"""
PUBLIC = {  # and what a stranger gets there
    "/": 302,
    "/login": 200,
    "/logout": 302,
    "/healthz": 200,
    "/metrics": 404,
    "/v1/": 401,
    "/api/v1/": 404,
    "/api/v1/openapi.json": 200,
    "/setup/<>": 404,
    "/join/<>": 404,
    "/hooks/<>": 404,
}
# These patterns leave out /api/v1, so that one covers a page and its API route.
VIEWERS_POST = ["/account*", "/tokens", "/teams/switch", "/tasks/preview", "/profiles/preview"]
OWNERS_READ = ["/welcome", "*/audit", "/invitations", "/*-services", "/mcp-servers", "/settings/*/*"]
OWNERS_READ += ["/settings/export", "/team/export"]
EDITORS_READ = [
    "*/new",
    "*/edit",
    "*/delete",
    "/tasks/<>/*-cap",
    "/chats/<>/settings",
    "/studio/cases/<>",
    "*/notes/<>",
]
PERSONAL = {"tokens", "drafts", "studio"}  # even in their own team, only one member finds these
IN_A_CHAT = {"chats", "runs", "tasks", "approvals", "cases"}
GONE_IS_FINE = ["*/earlier/<>", "*/notes/<>"]  # a GET shows the rest of the chat if the part is not in it
ONLY = {"/models": "GET", "/models/<>": "GET", "/chat/completions": "POST"}  # other methods get 404 here, not 405
FILLED = {"name": "a", "text": "a", "role": "owner", "remove": 1, "clear": 1}  # gets a form to its access check
FIELDS = {"task": "tasks", "chat": "chats", "run": "runs", "profile": "profiles", "character": "characters"}


def short(template):
    return PARAMETER.sub("<>", template).removeprefix("/api/v1").removeprefix("/v1")


def is_among(template, patterns):
    return any(fnmatchcase(short(template), pattern) for pattern in patterns)


def for_programs(template):
    return template.startswith(("/api/", "/v1/"))


def own_models():
    return [model for app in ("loops", "studio") for model in apps.get_app_config(app).get_models()]


def everything_stored(team):
    rows = {model.__name__: list(model.objects.order_by("pk").values()) for model in own_models()}
    rows["AuditEntry"] = [each for each in rows["AuditEntry"] if each["team_id"] == team.pk]  # an export is audited
    for member in rows["Membership"]:
        del member["read_up_to"]  # opening the inbox moves it
    return rows


def links_between_teams():
    return [
        f"{model.__name__}.{field.name} points into another team"
        for model in own_models()
        for field in model._meta.fields
        if issubclass(model, TeamOwned) and field.is_relation and issubclass(field.related_model, TeamOwned)
        if model.objects.filter(**{f"{field.name}__isnull": False}).exclude(team=F(f"{field.name}__team")).exists()
    ]


class Walk:
    """Sends requests as each person, by token or by session as the route wants, and collects the faults."""

    def __init__(self, server, pages, url, ids, **people):
        self.server, self.url, self.ids, self.people, self.faults = server, url, ids, people, []
        self.document = server.http.get("/api/v1/openapi.json").json()
        self.operations = {re.sub(r"{\w+}", "<>", path): each for path, each in self.document["paths"].items()}
        self.browsers = {name: pages(who) for name, who in {"stranger": people["viewer"], **people}.items()}
        self.browsers["stranger"].cookies.delete("sessionid")
        self.named = {field: ids[word] for field, word in FIELDS.items()}

    def send(self, who, method, template, ids=None, fields=None, **options):
        path = address(template, self.ids | (ids or {}))
        if not for_programs(template):
            form = fields or self.named | FILLED | {"book": self.ids["lorebooks"]}
            return self.browsers[who].request(method, path, data=form, **options)
        operation = self.operations.get(PARAMETER.sub("<>", template), {}).get(method.lower(), {})
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        body = least_body(schema, self.document, self.url) if schema else {}
        if template.endswith("/completions"):
            body = {"model": "Assistant", "messages": [{"role": "user", "content": "Hello"}]}
        body |= {name: self.named[name] for name in body.keys() & self.named.keys()} | (fields or {})
        headers = {"Authorization": f"Bearer {self.people[who].token}"} if who in self.people else {}
        return self.server.http.request(method, path, headers=headers, json=body, **options)

    def expect(self, statuses, who, method, template, **options):
        answer = self.send(who, method, template, **options)
        if (who, answer.status_code) == ("viewer", 422) and not for_programs(template):  # again, with a valid form
            forms = lxml.html.fromstring(self.send("editor", "GET", template).text).forms
            answer = self.send(
                who, method, template, fields=dict(pair for form in forms for pair in form.form_values())
            )
        shown = answer.text.rpartition("</nav>")[2] if who == "editor" else answer.text  # past the team's own names
        leaks = PRIVATE in answer.text or (who != "viewer" and MARK in shown)
        if answer.status_code not in statuses or leaks:
            self.faults.append(f"{method} {template} as the {who}: {answer.status_code}{', with our data' * leaks}")
        return answer

    def methods(self, template):
        allowed = ONLY.get(short(template)) or self.send("stranger", "OPTIONS", template).headers["allow"]
        return [each for each in allowed.split(", ") if each != "HEAD"]

    def as_stranger(self, method, template):
        answer = self.expect((401,) if for_programs(template) else (302,), "stranger", method, template)
        if not answer.headers.get("location", "/login").startswith("/login"):
            self.faults.append(f"{method} {template} does not lead a stranger to the login")

    def as_rival(self, method, template, theirs):
        if named := subjects(template):
            self.expect((404,), "rival", method, template)
        elif method == "GET":
            for filters in ({}, self.named):
                self.expect((200, 302, 404, 422), "rival", method, template, params=filters)
        if len(named) > 1:  # our part, under a whole of their own
            statuses = (200,) if method == "GET" and is_among(template, GONE_IS_FINE) else (404,)
            self.expect(statuses, "rival", method, template, ids={named[0]: theirs[named[0]]})

    def as_viewer(self, method, template):
        if PERSONAL & set(subjects(template)):
            self.expect((404,), "editor", method, template)
            self.expect((403, 404), "viewer", method, template)
        elif method == "GET" and not is_among(template, OWNERS_READ + EDITORS_READ):
            status = 302 if template.endswith("/extraction") else 200
            self.expect((status,), "viewer", method, template, params=self.named)
            if not subjects(template):
                self.expect((status, 422), "viewer", method, template, params={"profile": self.named["profile"]})
        elif method == "GET" or not is_among(template, VIEWERS_POST):
            self.expect((403,), "viewer", method, template)


def keep_a_secret(api, profile):
    """A chat that once had a task, and is private again. No list or total may quote it."""
    chat = api.chat(then=finalizes(PRIVATE))
    task = chat.loop(f"1h {PRIVATE} --max-turns 1")
    api.turn(task)
    api.patch(chat.path, title=PRIVATE, shared=False, profile=profile)
    api.post("/studio/cases", run=chat.ask(PRIVATE)["id"])


def test_every_route_keeps_out_strangers_other_teams_and_viewers(api, server, pages, web, furnish):
    rival = api.stranger()
    ours, theirs = furnish(api, MARK), furnish(rival, "other")
    keep_a_secret(api, ours["profiles"])
    server.stop_engine()
    walk = Walk(server, pages, web.url, ours, viewer=api.colleague("viewer"), editor=api.colleague(), rival=rival)
    stored, guarded = everything_stored(api.actor.team), []

    for template in templates():
        if status := PUBLIC.get(PARAMETER.sub("<>", template)):
            walk.expect(
                (status,), "stranger", "POST" if is_among(template, ["/logout", "/hooks/*"]) else "GET", template
            )
        elif short(template).split("/")[1] in AREAS.split() and set(subjects(template)) <= set(ours):
            guarded += [(method, template) for method in walk.methods(template)]
        else:
            walk.faults.append(f"{template} is not known to this test")
    for method, template in guarded:
        walk.as_stranger(method, template)
        walk.as_rival(method, template, theirs)
        walk.as_viewer(method, template)
    walk.faults += [
        f"{name} was changed" for name, rows in everything_stored(api.actor.team).items() if rows != stored[name]
    ]

    Chat.objects.update(shared=False)
    for method, template in guarded:
        if IN_A_CHAT & set(subjects(template)):
            walk.expect((404,), "editor", method, template)
        elif method == "POST" and is_among(template, ["/chats", "/chats/new", "/studio/*"]) and not subjects(template):
            for field, value in walk.named.items():  # borrowing what is ours
                walk.expect((201, 302, 404, 422), "rival", method, template, fields={field: value})
    assert len(guarded) > 200
    assert not (faults := walk.faults + links_between_teams()), "\n".join(faults)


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


def test_each_exception_names_a_route():
    patterns = VIEWERS_POST + OWNERS_READ + EDITORS_READ + GONE_IS_FINE
    assert [each for each in patterns if not any(is_among(template, [each]) for template in templates())] == []
