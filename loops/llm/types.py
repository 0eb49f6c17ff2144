"""What the rest of qloop says to a model and hears back, in no provider's wire format."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, Protocol

Role = Literal["system", "user", "assistant", "tool"]
Wire = Literal["chat", "responses", "demo"]
PriceSource = Literal["connection", "provider", "table", "estimate", "demo"]


@dataclass(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str = ""  # why the call must not run: its arguments are broken or were cut off


@dataclass(slots=True)
class Message:
    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # the call that a tool message answers
    reasoning: str = ""  # for the trace, never for a capsule
    extras: dict[str, Any] = field(default_factory=dict)  # a provider's opaque JSON, under its endpoint's key


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Prices:
    """US$ per million tokens."""

    input: Decimal
    output: Decimal
    cached_input: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Endpoint:
    key: str  # identifies the connection
    name: str
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    wire: Wire = "chat"
    prices: Prices | None = None
    context_window: int | None = None
    concurrency: int = 256
    trusted: bool = False  # may be at a private address that QLOOP_ALLOW_PRIVATE does not list
    learned: dict[str, Any] = field(default_factory=dict)  # what `Listener.on_learned` last gave
    fallback: Endpoint | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    cached_tokens: int = 0  # part of the input
    output_tokens: int = 0
    estimated: bool = False
    cache_write_tokens: int = 0  # part of the input too


@dataclass(frozen=True, slots=True)
class Attempt:
    """One request that used tokens, whether it was answered, broke or was stopped."""

    model: str
    usage: Usage
    microcredits: int  # a credit is US$0.01
    price_source: PriceSource


@dataclass(frozen=True, slots=True)
class Answer:
    message: Message
    finish_reason: str


class Fault(Exception):
    """A provider's failure: its name, the provider's own words, and what to do about it.

    `outlook` tells a task how to go on: "passing" mends by waiting, "account" needs a new key or more quota,
    and "lasting" is anything else.
    """

    def __init__(self, name: str, words: str, outlook: Literal["passing", "account", "lasting"]) -> None:
        super().__init__(f"{name}: {words}")
        self.name, self.words, self.outlook = name, words, outlook


class Listener(Protocol):
    """Hears what happens during `Conversation.ask`. No method may block."""

    def on_text(self, text: str) -> None:
        """The answer's visible text so far; a retry starts it again."""

    def on_call(self, name: str, arguments: str) -> None:
        """The JSON text so far of the call that is being written."""

    def on_attempt(self, attempt: Attempt) -> None: ...

    def on_notice(self, kind: str, **data: Any) -> None:
        """A retry, adaptation, fallback, shortening or warning, for the trace."""

    def on_learned(self, endpoint: Endpoint, learned: dict[str, Any]) -> None:
        """Everything now known of the endpoint's quirks, to be stored on its connection."""
