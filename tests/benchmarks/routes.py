"""A working request for every route. The list comes from the URL configuration, so a new route is timed at once."""

from functools import cache

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from lxml import html

from loops.api.base import api
from loops.models import Run, User
from tests.benchmarks.team import new_name
from tests.guards.routes import PARAMETER, address, subjects, templates

NOT_TIMED = (
    *("/setup/<>", "/join/<>", "/welcome/demo"),  # each works once
    *("POST /login", "/logout", "/account/password"),  # the password hash is slow on purpose
    "POST /settings/export",  # the API's route to the same archive takes minutes already
    *("/v1/", "/api/v1/"),  # they only refuse
    *("/v1/chat/completions", "/hooks/<>", "/metrics"),  # `features` times these
)
VARIANTS = {  # `{word}` is found nowhere, which makes a search read everything
    "/crontab": ["", "?q={word}", "?mine=1", "?status=stopped", "?page=999"],
    "/runs": ["", "?kind=studio", "?status=failed", "?task={task}", "?chat={chat}"],
    "/inbox": ["", "?attention=1"],
    "/library": ["", "?show=lorebooks"],
    "/api/v1/runs": ["", "?task={task}", "?chat={chat}", "?status=completed", "?limit=500", "?offset=50000"],
    "/api/v1/tasks": ["", "?limit=500", "?offset=5000"],
    "/api/v1/studio/cases": ["?profile={profile}"],
    **dict.fromkeys(("/chats", "/lorebooks/<>", "/chats/<>/memory"), ("", "?q={word}", "?page=999")),
    **dict.fromkeys(("/api/v1/lorebooks/<>/entries", "/api/v1/chats/<>/memory"), ("", "?q={word}")),
}
FIELDS = {  # what a request needs beyond the required fields of its form or schema
    "/teams/switch": "team",
    "/account": "time_zone",
    "/chats/<>/generate": "type",
    "/characters/<>/lorebooks": "book",
    "/characters/<>/override": "profile",
    "/lorebooks/<>/characters": "character",
    "/chats/<>/memory/<>/links": "link-target",
    "/chats/<>/memory/extraction": "extract_every",
    "/settings/prompts/new": "name text",
    **dict.fromkeys(("/settings/services/http/<>/switch", "/settings/services/mcp/<>/switch"), "profile"),
    "/studio/pin": "run",
    "/studio/<>/drop": "field",
    "/studio/<>/keep": "field",
    "/studio/<>/merge": "version",
    "/api/v1/studio/drafts/<>/trials": "prompt",
    **dict.fromkeys(("/api/v1/http-services", "/api/v1/mcp-servers"), "url"),
    **dict.fromkeys(("/welcome", "/settings/connections/new"), "base_url model wire concurrency estimate"),
}


def short(template):
    return PARAMETER.sub("<>", template)


def is_download(name):
    """Its cost grows with what it holds."""
    return name.endswith(("/export", ".csv"))


@cache
def _operations():
    paths = api.get_openapi_schema()["paths"].items()
    return {short(path.replace("{", "<a:").replace("}", ">")): operations for path, operations in paths}


def every_route():
    """Pairs of a method and a template."""
    for template in templates():
        if operations := _operations().get(short(template)):
            methods = [method.upper() for method in operations]
        else:
            methods = Client().options(PARAMETER.sub("1", template), SERVER_NAME="localhost").get("Allow", "GET")
            methods = methods.split(", ")
        for method in methods:
            if not {short(template), f"{method} {short(template)}"} & {*NOT_TIMED}:
                yield method, template


class Routes:
    def __init__(self, team):
        self.team = team
        User.objects.filter(pk=team.api.actor.user.pk).update(is_superuser=True)  # only the operator makes teams
        self.large = {"chats": team.chat, "lorebooks": team.book, "profiles": team.profile}
        self.known = self.large | {"tasks": team.task, "runs": team.run, "cases": team.new("cases")}
        self.known["drafts"] = self.known["studio"] = team.new("drafts")
        self.known["replays"] = team.api.post(f"/studio/drafts/{self.known['drafts']}/replays")["id"]
        self.bearer = {"Authorization": f"Bearer {team.api.token}"}

    def reads(self):
        """The address of each page and each API answer, by name."""
        team, found = self.team, {}
        for template in (template for method, template in every_route() if method == "GET"):
            self.known |= {word: team.new(word) for word in subjects(template) if word not in self.known}
            ids = self._set_up(short(template), self.known) if template.endswith("/merge") else self.known
            path = address(template.replace("earlier/<int:floor>", "earlier/99999999"), ids)
            for query in VARIANTS.get(short(template), [""]):
                values = {"word": "xyzzy", "task": team.task, "chat": team.chat, "profile": team.profile}
                found[f"GET {short(template)}{query}"] = path + query.format(**values)
        team.settle()
        return found

    def request(self, method, path, **options):
        answer = self.team.pages.request(method, path, headers=self.bearer, **options)
        assert answer.status_code < 400, f"{method} {path}: {answer.status_code} {_problem(answer)}"
        return answer

    def queries(self, path):
        """Counted in this process, on the server's database."""
        client = Client(SERVER_NAME="localhost", headers=self.bearer)
        client.cookies.load(self.team.cookies)
        with CaptureQueriesContext(connection) as made:
            assert client.get(path).status_code < 400, path
        return len(made)

    def write(self, method, template):
        """Makes what the request will change, and returns the function that sends it."""
        team, name, words = self.team, short(template), subjects(template)
        team.settle()
        ids = dict(self.large)
        ends_it = method == "DELETE" or name.endswith(("/delete", "/clear"))
        if words == ["profiles"] or (ends_it and name.count("<>") == 1):
            ids = {}
        ids |= {word: team.new(word) for word in words if word not in ids}
        path = address(template, self._set_up(name, ids))
        if name.endswith(("/import", "/imports")):
            options = self._file(name)
        elif operations := _operations().get(name):
            options = {"json": self._values(_required(operations[method.lower()]), name)}
        else:
            options = {"data": self._form(path, name)}
        return lambda: self.request(method, path, **options)

    def _set_up(self, name, ids):
        """Puts things in the state that the route expects, and returns their ids."""
        team, api = self.team, self.team.api
        if name.endswith("/merge"):
            draft = api.post("/studio/drafts", profile=(profile := team.new("profiles")))["id"]
            api.patch(f"/profiles/{profile}", max_rounds=3)
            return {"drafts": draft, "studio": draft}
        if name.endswith(("/again", "/resume")):
            api.ok("DELETE" if name.endswith("/again") else "PATCH", f"/tasks/{ids['tasks']}", json={"paused": True})
        elif name.endswith(("/approve", "/deny")):
            Run.objects.filter(approvals=ids["approvals"]).update(status="running", waiting=True)
        elif name.endswith("/extract"):
            team.ask(chat := team.new("chats"))
            api.patch(f"/chats/{chat}", extract_every=1000)
            return {"chats": chat}
        return ids

    def _file(self, name):
        files = self.team.files
        if name.endswith("/imports"):
            return {"content": files.card(), "params": {"name": "card.json"}}
        if "/avatar/" in name:
            return {"files": {"picture": ("face.png", files.picture())}}
        return {"files": {"file": ("file.json", files.memory(5) if "/memory/" in name else files.card())}}

    def _form(self, path, name):
        """The form of the page at that address as it stands, with its required fields filled in."""
        shown = self.team.pages.get(path)
        forms = html.document_fromstring(shown.text).forms if shown.status_code == 200 else []
        own = [form for form in forms if (form.get("hx-post") or form.action or path).partition("?")[0] == path]
        own = [form for form in own if form.get("hx-post") or form.method == "POST"]
        data = {}
        for field, value in own[-1].form_values() if own else ():
            data.setdefault(field, []).append(value)
        required = own[-1].xpath(".//*[@required]/@name") if own else ["name", "text", "prompt", "role"]
        return data | self._values([field for field in required if not any(data.get(field, ()))], name)

    def _values(self, fields, route):
        team = self.team
        url = team.mcp.url if "mcp" in route else team.hook.url
        values = {
            "base_url": lambda: team.model.base_url,
            "book": lambda: team.book,
            "character": lambda: team.new("characters"),
            "concurrency": lambda: 256,
            "extract_every": lambda: 0,
            "wire": lambda: "chat",
            "field": lambda: "max_rounds" if route.endswith("/keep") else "system_prompt",
            "max_credits": lambda: 1,
            "model": lambda: team.model.name,
            "link-target": lambda: team.new("memory"),
            "profile": lambda: team.profile,
            "role": lambda: "viewer",
            "run": lambda: team.new("runs"),
            "team": lambda: team.api.actor.team.pk,
            "text": lambda: "/loop 5m look" if route.endswith("/preview") else team.files.text(20),
            "time_zone": lambda: "UTC",
            "type": lambda: "regenerate",
            "url": lambda: url.replace("http", "json") if "notifiers" in route else url,
            "version": lambda: 2,
        }
        return {field: values.get(field, new_name)() for field in (*fields, *FIELDS.get(route, "").split())}


def _required(operation):
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    return _schemas()[schema["$ref"].rpartition("/")[2]].get("required", ()) if "$ref" in schema else ()


@cache
def _schemas():
    return api.get_openapi_schema()["components"]["schemas"]


def _problem(answer):
    if "html" not in answer.headers.get("Content-Type", ""):
        return answer.text[:300]
    page = html.document_fromstring(answer.text or "<p>")
    parts = page.cssselect("main [class*=error]") or page.cssselect("main") or [page]
    return " ".join(" ".join(part.text_content() for part in parts).split())[:300]
