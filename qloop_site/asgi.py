"""The whole process as one ASGI application: static files, pages, the API, sockets and, in its lifespan, the engine."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from qloop_site.startup import open_for_serving, set_up_django

set_up_django()

import django_htmx  # noqa: E402
from channels.routing import ProtocolTypeRouter  # noqa: E402
from django.conf import settings  # noqa: E402
from servestatic import ServeStaticASGI  # noqa: E402

from loops.engine.process import running  # noqa: E402
from loops.web.sockets import socket_application  # noqa: E402
from qloop_site.explaining import explained  # noqa: E402
from qloop_site.handler import Handler  # noqa: E402


def build(*, with_engine: bool) -> Any:
    async def lifespan(scope: Any, receive: Any, send: Any) -> None:
        await receive()
        async with AsyncExitStack() as stack:
            try:
                with explained(RuntimeError):
                    if with_engine:  # under another ASGI server, nothing has done this yet
                        await asyncio.to_thread(open_for_serving)
                    await stack.enter_async_context(running(with_engine=with_engine))
            except Exception as fault:  # if it were raised, the server would go on without an engine
                await send({"type": "lifespan.startup.failed", "message": f"qloop cannot start. {fault}"})
                return
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})

    http = ServeStaticASGI(Handler(), max_age=0, autorefresh=settings.DEBUG)
    for folder in (*settings.STATICFILES_DIRS, Path(django_htmx.__file__).parent / "static"):
        http.add_files(folder, settings.STATIC_URL)
    return ProtocolTypeRouter({"http": http, "websocket": socket_application(), "lifespan": lifespan})


application = build(with_engine=True)
