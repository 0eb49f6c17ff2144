"""A credit is US$0.01. Amounts are stored as whole micro-credits, because SQLite sums decimals as floats."""

from decimal import ROUND_CEILING, Decimal

MICRO = 1_000_000


def to_micro(credits: Decimal) -> int:
    return int((credits * MICRO).to_integral_value(ROUND_CEILING))


def to_credits(micro: int) -> Decimal:
    return Decimal(micro) / MICRO


def as_text(micro: int) -> str:
    """The exact amount with no trailing zeros: "3.2", "50"."""
    return f"{to_credits(micro).normalize():f}"
