"""A team that owns one of everything, and a fence that keeps the product among the test's own servers."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from loops.models import Approval, HttpService, LoreEntry, McpServer, Message, Note, Preset, SavedPrompt
from studio.models import Replay
from tests.stand_ins.model import calls, finalizes


@pytest.fixture
def fence(server, models, web, monkeypatch):
    """No name is looked up and no socket connects, but to the product, its databases and the stand-ins."""
    ours = [urlsplit(url) for url in (server.url, f"//{models.address}", web.url, settings.REDIS_URL) if url]
    hosts = {*(each.hostname for each in ours), settings.DATABASES["default"]["HOST"]}
    ports = {each.port or 6379 for each in ours}
    look_up, connect, stopped = socket.getaddrinfo, socket.socket.connect, []

    def look_up_inside(host, *more, **options):
        if host not in hosts:
            raise socket.gaierror(socket.EAI_NONAME, "Outside the test's fence")
        return look_up(host, *more, **options)

    def connect_inside(self, address):
        if address[0] not in (*hosts, "::1") or address[1] not in ports:
            stopped.append(address)
            raise ConnectionRefusedError("Outside the test's fence")
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_inside)
    monkeypatch.setattr(socket.socket, "connect", connect_inside)
    yield
    assert stopped == []


@pytest.fixture
def furnish(web, fence):
    """`furnish(api, mark)` gives ids, each under the word before it in an address. `mark` is in every name."""

    def make(api, mark):
        team = api.actor.team
        chat = api.chat(calls("note_add", text=mark), then=finalizes(mark), system_prompt=mark)
        api.patch(chat.path, title=mark)
        task = chat.loop(f"1h {mark}")
        run = api.turn(task)["id"]
        world = {"entries": {"0": {"uid": 0, "key": [mark], "content": mark}}}
        card = {"spec": "chara_card_v2", "data": {"name": mark, "description": mark}}
        book, character = (
            api.ok("POST", f"/imports?name={mark}.json", content=json.dumps(each)).json()["id"]
            for each in (world, card)
        )
        nodes = [api.post(f"{chat.path}/memory", title=f"{mark} {n}", text=mark)["id"] for n in range(2)]
        draft = api.post("/studio/drafts", profile=chat.profile)["id"]
        reply = Message.objects.get(chat=chat.id, role="assistant")
        http = HttpService.objects.create(team=team, name=f"{mark}h", url=web.url, methods=["GET"]).pk
        mcp = McpServer.objects.create(team=team, name=f"{mark}m", url=web.url).pk
        profile = api.get(f"/profiles/{chat.profile}")
        return {
            "approvals": Approval.objects.create(team=team, run_id=run, tool=mark, arguments={}).pk,
            "cases": api.post("/studio/cases", run=run)["id"],
            "characters": character,
            "chats": chat.id,
            "connections": profile["connection"],
            "entries": LoreEntry.objects.get(book=book).pk,
            "invitations": api.post("/invitations")["id"],
            "links": nodes[1],
            "lorebooks": book,
            "members": api.actor.membership.pk,
            "memory": nodes[0],
            "messages": reply.pk,
            "notes": Note.objects.get(chat=chat.id).pk,
            "notifiers": api.post("/notifiers", name=mark, url=web.url.replace("http", "json"))["id"],
            "presets": Preset.objects.create(team=team, name=mark).pk,
            "profiles": chat.profile,
            "prompts": SavedPrompt.objects.create(team=team, name=mark, text=mark).pk,
            "replays": Replay.objects.create(draft_id=draft, current={}, proposed={}).pk,
            "runs": run,
            "tasks": task["id"],
            "tokens": api.post("/tokens", name=mark)["id"],
            **dict.fromkeys(("drafts", "studio"), draft),
            **dict.fromkeys(("http-services", "http"), http),
            **dict.fromkeys(("mcp-servers", "mcp"), mcp),
        }

    return make
