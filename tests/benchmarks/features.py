"""Every feature, one request or command at a time. Each function is a part that the command line can name."""

import random
import time
from datetime import datetime
from functools import partial
from itertools import repeat

from loops.lore.activation import Turn, activate
from loops.lore.shelf import books_of
from loops.models import Chat, LoreEntry
from loops.tools.catalogue import switches
from tests.benchmarks.routes import Routes, every_route, is_download, short
from tests.benchmarks.stopwatch import percentile, seconds_of
from tests.benchmarks.team import new_name
from tests.live import until
from tests.stand_ins.model import calls, finalizes

READS, WRITES = 20, 3


def reads(team, watch):
    routes = Routes(team)
    for name, path in routes.reads().items():
        if not is_download(name):
            first = 1000 * seconds_of(get := partial(routes.request, "GET", path))
            watch.time(name, repeat(get, READS), first=first, queries=routes.queries(path))


def exports(team, watch):
    routes = Routes(team)
    for name, path in routes.reads().items():
        if is_download(name):
            watch.once(name, partial(_download, routes, path))


def _download(routes, path):
    with routes.team.pages.stream("GET", path, headers=routes.bearer) as answer:
        assert answer.is_success and sum(map(len, answer.iter_raw()))


def writes(team, watch):
    routes = Routes(team)
    for method, template in every_route():
        if method != "GET":
            watch.time(f"{method} {short(template)}", (routes.write(method, template) for _ in range(WRITES)))
    size = Chat.objects.get(pk=team.chat).length
    for kind, content in (("chats", team.files.chat(size)), ("lorebooks", team.files.lorebook(size // 10))):
        path = f"/{kind}/{team.upload('again.json', content)}"
        watch.once(f"delete one of the large {kind}", partial(team.api.ok, "DELETE", path, timeout=120))


def tools(team, watch):
    """From a call to its result in the trace, in the long chat. No search finds anything, so each reads it all."""
    api = team.api
    service, depot, notifier = names = new_name(), new_name(), new_name()
    for word, name in zip(("http-services", "mcp-servers", "notifiers"), names, strict=True):
        team.new(word, name)
    entry = LoreEntry.objects.filter(book=team.book).first().data
    in_chat = {
        "note_add": {"text": "A fact."},
        "chat_read_range": {"start": 0, "end": 49},
        **{f"{kind}_search": {"query": "xyzzy plugh"} for kind in ("chat", "lorebook", "memory", "search")},
        "lorebook_get": {"entry_key": entry["keys"][0]},
        "memory_list_recent": {},
        "memory_get": {"node_id": str(team.new("memory"))},
        "memory_add": {"title": "A fact", "text": "It holds."},
        "search_visit": {"url": team.page.url},
        f"{service}_read": {"path": "/"},
        f"{depot}_count": {"item": "rope"},
    }
    assert {each.name for each in switches()} <= {*in_chat}
    on = {"memory": {"add": True}, service: {"read": True}, depot: {"count": True}}
    api.patch(f"/profiles/{team.profile}", tools=on)
    in_task = {"schedule_wakeup": {"delay_seconds": 3600}, "notify": {"text": "News."}, "loop_stop": {}}
    in_studio = {"profile_set": {"field": "max_rounds", "value": 9}, "prompt_replace": {"old": "", "new": "More."}}
    in_studio |= {"runs_list": {}, "run_read": {"run": team.run}}
    draft = team.new("drafts")
    starts = (
        (in_chat, lambda: team.send(team.chat)["run"]),
        (in_task, lambda: team.send(team.new("chats"), f"/loop look --notify {notifier}")["run"]),
        (in_studio, lambda: api.post(f"/studio/drafts/{draft}/messages", text="Improve it.")["run"]),
    )
    for arguments, start in starts:
        for name, given in arguments.items():
            label = name.replace(service, "SERVICE").replace(depot, "MCP")
            _time_tool(team, watch, f"tool {label}", calls(name, **given), start)
    for kind in ("chat", "lorebook", "memory"):
        call = calls(f"{kind}_search", query=" ".join(team.files.words[:2]))
        _time_tool(team, watch, f"tool {kind}_search, common words", call, starts[0][1])
    api.patch(f"/profiles/{team.profile}", tools={service: {"read": False}, depot: {"count": False}})


def _time_tool(team, watch, name, call, start):
    times = []

    def run():
        team.model.add(call, finalizes())
        events = team.api.events(team.api.wait(start())["id"], "tool_call", "tool_result", "tool_error")
        assert events[1]["type"] == "tool_result", events[1]
        called, answered = (datetime.fromisoformat(event["at"]).timestamp() for event in events[:2])
        times.append(1000 * (answered - called))

    watch.time(name, repeat(run, 6))
    first, *rest = times
    watch.note(name, first=first, p50=percentile(rest, 0.5), p95=max(rest), stall=watch.rows[name]["stall"])


def runs(team, watch):
    """Each way to start one, until its answer."""
    api, bearer = team.api, {"Authorization": f"Bearer {team.api.token}"}
    history = [{"role": ("user", "assistant")[n % 2], "content": team.files.text()} for n in range(101)]
    asked = {"model": api.get(f"/profiles/{team.profile}")["name"], "messages": history}
    for stream in (False, True):
        post = partial(api.server.http.post, "/v1/chat/completions", json=asked | {"stream": stream}, headers=bearer)
        watch.time(f"/v1 completion, stream {stream}", repeat(lambda post=post: post().raise_for_status(), READS))
    hooks = [api.post(f"/tasks/{team.new('tasks')}/webhook")["url"] for _ in range(WRITES)]
    watch.time("webhook", (lambda url=url: api.wait(api.server.http.post(url).json()["run"]) for url in hooks))
    metrics = partial(api.server.http.get, "/metrics", headers={"Authorization": "Bearer metrics"})
    watch.time("GET /metrics", repeat(lambda: metrics().raise_for_status(), READS))

    def to_request(chat):
        start = time.monotonic()
        team.ask(chat)
        return 1000 * (team.model.requests[-1].at - start)

    for name, chat in (("an empty chat", lambda: team.new("chats")), ("the long chat", lambda: team.chat)):
        times = [to_request(chat()) for _ in range(READS + 1)][1:]
        watch.note(f"message to model request in {name}", p50=percentile(times, 0.5), p95=percentile(times, 0.95))

    books = [book.compiled for book in books_of(Chat.objects.get(pk=team.chat))]
    turns = [Turn([("Ana", team.files.text()) for _ in range(4)], 100, budget=4000) for _ in range(READS + 1)]
    times = [1000 * seconds_of(partial(activate, books, turn, random.Random(0))) for turn in turns][1:]
    watch.note("lore activation", p50=percentile(times, 0.5), p95=percentile(times, 0.95))

    def replay(path):
        replay_id = api.post(path)["id"]
        until(lambda: api.get(f"{path}/{replay_id}")["ended"], 60)

    cases = [team.new("cases") for _ in range(10 - api.get("/studio/cases", profile=team.profile)["count"])]
    paths = (f"/studio/drafts/{team.new('drafts')}/replays" for _ in range(WRITES))
    watch.time("studio replay of 10 cases", (partial(replay, path) for path in paths))
    for case in cases:
        api.ok("DELETE", f"/studio/cases/{case}")


def commands(team, watch):
    install = team.api.server
    qloop = partial(install.does, QLOOP_URL=install.url, QLOOP_TOKEN=team.api.token)
    (install.folder / "card.json").write_bytes(team.files.card())
    lines = (
        *("--help", "ask hello", "loop 1h look --max-turns 1", "import card.json", "tasks list"),
        *("tasks list --status paused", "tasks pause TASK", "tasks cap TASK --max-turns 9", "tasks delete TASK"),
        "token --user ada --team other",
    )
    for line in lines:
        typed = (line.replace("TASK", team.new("tasks")).split() for _ in range(WRITES))
        watch.time(f"qloop {line}", (partial(qloop, *words) for words in typed))
    if not install.env["DATABASE_URL"]:
        watch.once("qloop backup", partial(qloop, "backup", "backup.zip"))
        watch.once("qloop restore", partial(qloop, "restore", "backup.zip", QLOOP_DATA_DIR="restored"))
