from collections.abc import Awaitable, Callable
from typing import Any

from django.http import HttpResponse
from ninja import Schema

from loops.api.base import answer
from loops.later import Later


def answer_later(schema: type[Schema], work: Callable[[], Awaitable[Any]], status: int = 200) -> Later:
    """For a route whose work waits on the network."""

    async def settle() -> HttpResponse:
        return answer(schema, await work(), status)

    return Later(settle)
