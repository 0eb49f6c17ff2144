"""The server under load, and at rest. Each function is a part that the command line can name."""

import asyncio
import multiprocessing
import re
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

import aiohttp
import psutil

from loops.models import Run
from tests.benchmarks.stopwatch import cpu_seconds, megabytes, percentile, sampling, seconds_of
from tests.benchmarks.team import PRICED, new_name
from tests.live import until
from tests.stand_ins.model import ModelServer, calls, finalizes

ROUNDS = 10


def _spread(times):
    return {f"p{rank}": 1000 * percentile(times, rank / 100) for rank in (50, 95, 99)}


def rest(team, watch):
    install, starts = team.api.server, []
    for _ in range(3):
        watch.server.terminate()
        watch.server.wait()
        starts.append(seconds_of(lambda: until(install.serve() and install.is_healthy)))
        watch.server = install.processes[-1]
    watch.note("start to healthy", p50=1000 * percentile(starts, 0.5), p95=1000 * max(starts))
    team.ask(team.new("chats"))
    time.sleep(5)
    before = cpu_seconds(watch.server)
    time.sleep(60)  # each chore runs once
    watch.note("idle", **{"% core": (cpu_seconds(watch.server) - before) / 0.6, "MB": megabytes(watch.server)})


def punctuality(team, watch):
    for name, count, gap in (("due in turn", 40, 0.237), ("500 due together", 500, 0)):
        chats = []
        lead = 2 + 3 * seconds_of(lambda count=count, chats=chats: chats.extend(map(team.new, ["chats"] * count)))
        dues, skew = [time.time() + lead + gap * n for n in range(count)], time.time() - time.monotonic()
        team.model.requests.clear()
        team.model.add(*[partial(_after, 0.2, finalizes())] * count)
        for number, (chat, due) in enumerate(zip(chats, dues, strict=True)):
            team.send(
                chat, f"/loop --at {datetime.fromtimestamp(due, UTC).isoformat(timespec='milliseconds')} #{number}"
            )
        assert time.time() < dues[0], "the tasks were not made in time"
        until(lambda count=count: len(team.model.requests) == count, 120)
        late = [each.at + skew - dues[int(re.search(r"#(\d+)", each.text)[1])] for each in team.model.requests]
        watch.note(f"due time to model request, {name}", **_spread(late))
        team.settle()
    stops = []
    for _ in range(20):
        team.model.requests.clear()
        team.model.add(finalizes().after(60))
        run = team.send(team.new("chats"))["run"]
        (request,) = until(lambda: team.model.requests)
        stops.append(seconds_of(lambda r=run, e=request.hung_up: (team.api.post(f"/runs/{r}/cancel"), e.wait(60))))
    watch.note("stop to closed connection", **_spread(stops))


def _after(seconds, step, request):
    time.sleep(seconds)  # `Step.after` polls its socket, which is too dear a thousand times at once
    return step


def watchers(team, watch):
    """From the model's answer to its tool call on each of 100 open panels."""
    ready, answered = threading.Event(), {}

    def answer(request):
        ready.wait(60)
        time.sleep(0.3)
        answered[mark := f"mark{len(answered)}x"] = time.monotonic()
        return calls("note_add", text=mark)

    async def follow(socket):
        seen = {}
        while len(seen) < 15:
            text, at = await socket.receive_str(timeout=60), time.monotonic()
            seen = {mark: at - answered[mark] for mark in re.findall(r"mark\d+x", text)} | seen
        return seen.values()

    async def follow_all(run):
        async with _session(team) as http:
            sockets = [
                await http.ws_connect(f"/ws/runs/{run}", origin=team.api.server.url, compress=15) for _ in range(100)
            ]
            for socket in sockets:
                await socket.send_json({})
            asyncio.get_running_loop().call_later(1, ready.set)
            return [delay for delays in await asyncio.gather(*map(follow, sockets)) for delay in delays]

    team.model.add(*[answer] * 15)
    delays = asyncio.run(follow_all(team.send(team.new("chats"))["run"]))
    watch.note("event to 100 watchers", **_spread(delays))
    team.settle()


def _session(team):
    headers = {"Authorization": f"Bearer {team.api.token}", "Cookie": f"sessionid={team.cookies['sessionid']}"}
    return aiohttp.ClientSession(team.api.server.url, headers=headers, connector=aiohttp.TCPConnector(limit=0))


def _be_a_model(latency, address):
    def step(request):
        last = len(request.results) == ROUNDS - 1
        return _after(latency, finalizes() if last else calls("chat_read_range", start=0, end=3), request)

    with ModelServer() as server:
        address.put(server.model(then=step).base_url)
        threading.Event().wait()


@contextmanager
def _crowd(team, count, latency):
    """Gives the function that makes that many runs at once. Their model has a process to itself."""
    api, forking = team.api, multiprocessing.get_context("fork")
    model = forking.Process(target=_be_a_model, args=(latency, address := forking.Queue()), daemon=True)
    model.start()
    fields = {"base_url": address.get(), "model": "stand-in", "concurrency": count, **PRICED}
    profile = api.post(
        "/profiles", name=new_name(), connection=api.post("/connections", name=new_name(), **fields)["id"]
    )
    chats = [team.upload("short.jsonl", team.files.chat(6)) for _ in range(count)]
    for chat in chats:
        api.patch(f"/chats/{chat}", profile=profile["id"])

    async def one(http, chat):
        async with http.post(f"/api/v1/chats/{chat}/messages", json={"text": "Go."}, raise_for_status=True) as sent:
            return (await sent.json())["run"]

    async def start_all():
        async with _session(team) as http:
            return await asyncio.gather(*(one(http, chat) for chat in chats))

    def run_all():
        runs = asyncio.run(start_all())
        team.settle()
        assert Run.objects.filter(pk__in=runs, status="completed", rounds=ROUNDS).count() == count

    try:
        yield run_all
    finally:
        model.kill()


def crowd(team, watch):
    pages = ["/crontab", "/runs", f"/chats/{team.chat}", f"/runs/{team.run}"]

    def open_page():
        pages.append(pages.pop(0))
        return seconds_of(lambda: team.pages.get(pages[0]).raise_for_status())

    for _ in pages:
        open_page()
    with _crowd(team, 1000, 0.2) as run_all, sampling(open_page, 0.25) as times:
        watch.once("1,000 runs at once", run_all)
    watch.note("a page during those runs", **_spread(times))


def workers(team, watch):
    """400 runs against a model that answers at once, so that the workers' processor time is the limit."""
    install = team.api.server
    if not install.env["DATABASE_URL"]:
        return
    watch.server.terminate()
    watch.server.wait()
    watch.server, started = install.serve("--no-worker"), []
    with _crowd(team, 400, 0) as run_all:
        for count in (1, 2):
            started.append(install.spawn("worker"))
            until(lambda count=count: install.log.count("worker is running") == count, 60)
            run_all()
            before = [cpu_seconds(each) for each in started]
            psutil.cpu_percent()
            seconds = seconds_of(run_all)
            spent = [cpu_seconds(each) - then for each, then in zip(started, before, strict=True)]
            figures = {"rounds/s": 400 * ROUNDS / seconds, "% core": 100 * sum(spent) / seconds}
            figures["% of the machine busy"] = psutil.cpu_percent()
            watch.note(f"{count} worker(s)", **figures, **{"% by the busiest": 100 * max(spent) / sum(spent)})
