"""Reads token counts and cost from any provider's `usage` object."""

from decimal import Decimal
from typing import Any

from loops.llm.types import Usage

_MOST_TOKENS = 2**31 - 1
_MOST_DOLLARS = 1_000_000


def read_usage(reported: dict[str, Any], input_estimate: int, output_estimate: int) -> Usage:
    """The estimates stand in for the counts that are missing."""
    prompt = _count(reported, "prompt_tokens", "input_tokens")
    output = _count(reported, "completion_tokens", "output_tokens")
    total = _count(reported, "total_tokens")
    if total is not None and prompt is not None:
        output = max(output or 0, total - prompt)  # some count thinking only in the total
    elif total is not None and output is not None:
        prompt = max(0, total - output)
    estimated = prompt is None or output is None
    prompt = input_estimate if prompt is None else prompt
    details = reported.get("prompt_tokens_details") or reported.get("input_tokens_details")
    cached = min(prompt, _count(details, "cached_tokens") or _count(reported, "prompt_cache_hit_tokens") or 0)
    written = min(prompt - cached, _count(details, "cache_write_tokens") or 0)
    return Usage(prompt, cached, output_estimate if output is None else output, estimated, written)


def read_cost(reported: dict[str, Any]) -> Decimal | None:
    """US$, where the provider says what it charged."""
    cost = _dollars(reported, "cost")
    if cost is not None and reported.get("is_byok"):
        # With the user's own key a router reports only its fee.
        cost += _dollars(reported.get("cost_details"), "upstream_inference_cost") or 0
    return cost


def _number(fields: Any, name: str, most: int) -> float | None:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, int | float) and 0 <= value <= most else None


def _count(fields: Any, *names: str) -> int | None:
    for name in names:
        if (value := _number(fields, name, _MOST_TOKENS)) is not None:
            return int(value)
    return None


def _dollars(fields: Any, name: str) -> Decimal | None:
    value = _number(fields, name, _MOST_DOLLARS)
    return None if value is None else Decimal(str(value + 0))
