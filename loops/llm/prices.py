"""What an attempt costs, in whole micro-credits."""

import math
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from loops.llm.types import Attempt, Endpoint, PriceSource, Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

MICROCREDITS_PER_DOLLAR = 100_000_000
ESTIMATE_PER_TOKEN = Decimal("0.000001")  # US$: a credit for 10,000 tokens


def charge(endpoint: Endpoint, usage: Usage, reported_dollars: Decimal | None = None) -> Attempt:
    dollars, source = _dollars(endpoint, usage, reported_dollars)
    return Attempt(endpoint.model, usage, math.ceil(dollars * MICROCREDITS_PER_DOLLAR), source)


def is_known(model: str, base_url: str) -> bool:
    """Whether the price table has this model."""
    return _listing(model, base_url) is not None


def context_window(model: str, base_url: str) -> int | None:
    listing = _listing(model, base_url)
    return listing.model.context_window if listing else None


def load_table() -> None:
    _listing("", "")


def _dollars(endpoint: Endpoint, usage: Usage, reported: Decimal | None) -> tuple[Decimal, PriceSource]:
    if endpoint.wire == "demo":
        return (usage.input_tokens + usage.output_tokens) * ESTIMATE_PER_TOKEN, "demo"
    if own := endpoint.prices:
        cached_price = own.input if own.cached_input is None else own.cached_input
        fresh = usage.input_tokens - usage.cached_tokens
        millionths = fresh * own.input + usage.cached_tokens * cached_price + usage.output_tokens * own.output
        return Decimal(millionths).scaleb(-6), "connection"
    if reported is not None:
        return reported, "provider"
    if listing := _listing(endpoint.model, endpoint.base_url):
        import genai_prices

        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        return listing.model.calc_price(counts, listing.provider).total_price, "table"
    return (usage.input_tokens + usage.output_tokens) * ESTIMATE_PER_TOKEN, "estimate"


@lru_cache(maxsize=1024)
def _listing(model: str, base_url: str) -> PriceCalculation | None:
    """The model as this provider lists it or, behind a gateway, as its maker does."""
    import genai_prices

    sample = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
    for name, url in ((model, base_url), (model.rpartition("/")[2], None)):
        try:
            listing = genai_prices.calc_price(sample, name, provider_api_url=url)
        except LookupError:
            continue
        # An entry with no token prices would make a paid model look free, and no cap would bind.
        if listing.total_price or name.endswith(":free"):
            return listing
    return None
