"""Live pages. A socket only ever says "look again": what it shows is read from the database, as its member."""

import asyncio
import logging
import random
from contextlib import suppress
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import re_path
from django.utils.translation import get_language_from_request

from loops import live
from loops.access import Actor
from loops.api.base import read_json
from loops.db import in_thread
from loops.errors import Refusal
from loops.web.pages import actor_for, speak_to

log = logging.getLogger(__name__)
NOT_ALLOWED = 4403  # the page does not reconnect after this one
POLL_SECONDS = 5  # behind the channel layer, which may lose news
ROUTES = ("loops.web.trace.urls", "loops.web.chat.urls", "loops.web.board.urls", "studio.urls")  # each has `sockets`


class LiveSocket(AsyncWebsocketConsumer):
    """A subclass gives `subscribe` and `refresh`, which run in a database thread."""

    actor: Actor
    cursor: dict[str, Any]  # the page's hidden inputs: what it already shows
    pause = 0.0  # the least time between two refreshes
    following: frozenset[str] = frozenset()  # more groups, which `refresh` may change

    def subscribe(self, **route: Any) -> list[str]:
        """The groups to hear. Find the subject through `self.actor`, whose refusal closes the socket."""
        return []

    def refresh(self, news: list[live.News], **route: Any) -> str:
        """HTML that brings the page up to date. With no news, the socket has just opened or is polling."""
        raise NotImplementedError

    def concerns(self, news: live.News) -> bool:
        """Whether it is worth a refresh. This runs on the event loop."""
        return True

    async def update(self, news: list[live.News]) -> str:
        """`refresh` in a database thread. A subclass that needs no database for some news can answer here."""
        return await in_thread(self._refresh, news)

    def render(self, template: str, **context: Any) -> str:
        return render_to_string(template, {"actor": self.actor, **context})

    async def connect(self) -> None:
        self._news: list[live.News] = []
        self._changed = asyncio.Event()
        self._pump: asyncio.Task[None] | None = None
        try:
            self.groups = await in_thread(self._admit)
        except Refusal:
            await self.accept()
            await self.close(NOT_ALLOWED)
            return
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()

    def _admit(self) -> list[str]:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        origin = headers.get("origin", "")
        if origin not in settings.CSRF_TRUSTED_ORIGINS and urlsplit(origin).netloc != headers.get("host", "?"):
            raise Refusal("origin")
        request = HttpRequest()
        request.META["HTTP_ACCEPT_LANGUAGE"] = headers.get("accept-language", "")
        self._language = get_language_from_request(request)
        self._find_actor()
        return [*{live.members(self.actor.team.pk), *self.subscribe(**self.scope["url_route"]["kwargs"])}]

    def _find_actor(self) -> None:
        """Anew at each poll and each change of members, so that one who was removed or signed out sees no more."""
        user, session = self.scope["user"], self.scope["session"]
        team_id = self.actor.team.pk if hasattr(self, "actor") else session.get("team")
        actor = actor_for(user, team_id) if user.is_authenticated and session.exists(session.session_key) else None
        if not actor or (hasattr(self, "actor") and actor.team.pk != team_id):
            raise Refusal("member")
        self.actor = actor

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        with suppress(Refusal):
            if (
                hasattr(self, "actor")
                and not self._pump
                and isinstance(cursor := read_json((text_data or "").encode()), dict)
            ):
                self.cursor = cursor
                self._pump = asyncio.create_task(self._keep_fresh())

    async def dispatch(self, message: live.News) -> None:
        """News is only noted, so it skips the trip to a thread that Channels makes for every message."""
        if message["type"] != "news":
            await super().dispatch(message)
        elif message["what"] == "members" or self.concerns(message):
            self._news.append(message)
            self._changed.set()

    async def disconnect(self, code: int) -> None:
        if self._pump:
            self._pump.cancel()

    async def _keep_fresh(self) -> None:
        clock, next_poll = asyncio.get_running_loop().time, 0.0
        try:
            while True:
                news: list[live.News] = []
                if clock() < next_poll and self._news:
                    news, self._news = self._news, []
                else:  # also amid a stream of news, since a poll is what checks access
                    next_poll = clock() + POLL_SECONDS * random.uniform(0.6, 1)  # so that pages do not poll in step
                followed = self.following
                html = await self.update(news)
                await self._follow(followed)
                if html:
                    await self.send(html)
                await asyncio.sleep(self.pause)
                if not self._news:
                    self._changed.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(next_poll):
                            await self._changed.wait()
        except Refusal:
            await self.close(NOT_ALLOWED)
        except Exception:
            log.exception("A live page failed; it will reconnect")
            await self.close(1011)

    async def _follow(self, before: frozenset[str]) -> None:
        for group in before - self.following:
            self.groups.remove(group)
            await self.channel_layer.group_discard(group, self.channel_name)
        for group in self.following - before:
            self.groups.append(group)
            await self.channel_layer.group_add(group, self.channel_name)

    def _refresh(self, news: list[live.News]) -> str:
        if not news or any(each["what"] == "members" for each in news):
            self._find_actor()
        speak_to(self.actor, self._language)
        return self.refresh(news, **self.scope["url_route"]["kwargs"])


class Unknown(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


def socket_routes() -> list[Any]:
    return [route for module in ROUTES for route in getattr(import_module(module), "sockets", ())]


def socket_application() -> Any:
    return AuthMiddlewareStack(URLRouter([*socket_routes(), re_path("", Unknown.as_asgi())]))
