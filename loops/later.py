"""Views are plain functions that run in a few threads. One that must wait returns `Later`, and frees its thread."""

from collections.abc import Awaitable, Callable

from django.http import HttpResponse, HttpResponseBase

from loops.db import in_thread
from loops.errors import Refusal


class Later(HttpResponse):
    """The request handler awaits `work` on the event loop, and cancels it if the client hangs up."""

    refused: Callable[[Refusal], HttpResponseBase]  # set by the middleware

    def __init__(self, work: Callable[[], Awaitable[HttpResponseBase]]) -> None:
        super().__init__()
        self.work = work

    async def settle(self) -> HttpResponseBase:
        try:
            response = await self.work()
        except Refusal as refusal:
            response = await in_thread(self.refused, refusal)
        for name, value in self.items():  # what the middleware added
            if name.lower() not in ("content-length", "content-type"):
                response.setdefault(name, value)
        response.cookies.update(self.cookies)
        return response
