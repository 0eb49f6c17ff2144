"""Which run and task the current code works for. Every log line carries it."""

from contextvars import ContextVar

working_for: ContextVar[tuple[int | None, str | None]] = ContextVar("working_for", default=(None, None))
