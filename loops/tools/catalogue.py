"""The built-in tools. One decorated function gives a tool its schema, its switch and its row in the docs."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

from loops.agent.tool import Arguments, Effect, Signature, Tool
from loops.db import in_thread
from loops.profiles.settings import ProfileSettings
from loops.tools.context import ToolContext

NAMESPACES = ("note", "chat", "lorebook", "memory", "search")  # in the order in which the model sees them


@dataclass(frozen=True)
class Switch:
    """A tool as the profile editor and the studio show it."""

    namespace: str
    verb: str
    effect: Effect
    summary: Any  # for people; lazily translated
    default: bool = False

    @property
    def name(self) -> str:
        return f"{self.namespace}_{self.verb}"


@dataclass(frozen=True)
class Declared:
    """A function that takes a `context` and the model's arguments. A plain one runs in a database thread."""

    signature: Signature
    effect: Effect

    def bind(self, context: Any) -> Tool:
        function, check = self.signature.function, self.signature.check
        is_async = inspect.iscoroutinefunction(function)

        async def run(arguments: Arguments) -> Any:
            call = partial(function, context, **check(arguments))
            return await (call() if is_async else in_thread(call))

        return Tool(self.signature.spec, self.effect, run)


_SWITCHED: dict[str, list[tuple[Switch, Declared]]] = {namespace: [] for namespace in NAMESPACES}


def declared(effect: Effect) -> Callable[[Callable[..., Any]], Declared]:
    """For a tool that a kind of run offers by itself, with no switch."""
    return lambda function: Declared(Signature(function), effect)


def tool[F: Callable[..., Any]](effect: Effect, summary: Any, *, default: bool = True) -> Callable[[F], F]:
    """For a function NAMESPACE_VERB in this package's file NAMESPACE."""

    def register(function: F) -> F:
        namespace, _, verb = function.__name__.partition("_")
        _SWITCHED[namespace].append((Switch(namespace, verb, effect, summary, default), declared(effect)(function)))
        return function

    return register


@cache
def built_in() -> list[tuple[Switch, Declared]]:
    for namespace in NAMESPACES:
        import_module(f"loops.tools.{namespace}")
    return [each for namespace in NAMESPACES for each in _SWITCHED[namespace]]


def switches() -> list[Switch]:
    return [switch for switch, _ in built_in()]


def switched_on(settings: ProfileSettings, context: ToolContext) -> list[Tool]:
    """Without a chat there are no notes, lore or memory to offer."""
    return [
        each.bind(context)
        for switch, each in built_in()
        if settings.is_on(switch.namespace, switch.verb, switch.default)
        and (context.scene.chat_id or switch.namespace in ("chat", "search"))
    ]
