from decimal import Decimal

import pytest

from loops.llm.prices import is_known
from loops.llm.types import Prices, Usage
from tests.stand_ins.model import DONE, delta, fails, finish, frames, page, says, usage

OWN = Prices(Decimal("0.1"), Decimal("0.3"), Decimal("0.01"))
COUNTS = {"prompt_tokens": 100, "completion_tokens": 10}


async def charged(talk, step, **settings):
    chat = talk(step, **settings)
    await chat.ask()
    return chat.attempts[0]


@pytest.mark.parametrize(
    ("reports", "counted"),
    [
        ([{"usage": usage(100, 10, 80)}], Usage(100, 80, 10)),
        ([{"usage": COUNTS | {"prompt_tokens_details": None}}], Usage(100, 0, 10)),
        ([{"usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": None}}}], Usage(100, 0, 10)),
        ([{"usage": COUNTS | {"prompt_tokens_details": {"cache_write_tokens": 30}}}], Usage(100, 0, 10, False, 30)),
        ([{"usage": COUNTS | {"prompt_cache_hit_tokens": 80}}], Usage(100, 80, 10)),
        ([{"x_groq": {"usage": COUNTS}}, {"x_groq": None}], Usage(100, 0, 10)),
        ([{"usage": usage(100, 2)}, {"usage": COUNTS | {"total_tokens": 170}}, {"usage": None}], Usage(100, 0, 70)),
        ([{"usage": usage(100, 10, 500)}], Usage(100, 100, 10)),
        ([{"usage": {"prompt_tokens": 100, "completion_tokens": -5}}], Usage(100, 0, 1, estimated=True)),
    ],
)
async def test_each_providers_counts_are_read(talk, reports, counted):
    assert (await charged(talk, frames(delta(content="Hi"), finish(), *reports, DONE))).usage == counted


@pytest.mark.parametrize(
    ("settings", "cost", "microcredits", "source"),
    [
        ({"prices": OWN, "model": "gpt-4o"}, {"cost": 1}, 6000 + 400 + 6000, "connection"),
        ({"prices": Prices(Decimal("0.1"), Decimal("0.3"))}, {}, 10_000 + 6000, "connection"),
        ({"prices": Prices(Decimal(0), Decimal(0))}, {"cost": 1}, 0, "connection"),
        ({"prices": Prices(Decimal("0.000001"), Decimal(0))}, {}, 1, "connection"),
        ({"model": "gpt-4o"}, {"cost": 0.0007}, 70_000, "provider"),
        ({}, {"cost": 0}, 0, "provider"),
        (
            {},
            {"cost": 0.0001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.002}},
            210_000,
            "provider",
        ),
        (
            {},
            {"cost": 0.002, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.002}},
            200_000,
            "provider",
        ),
        ({"model": "openai/gpt-4o"}, {}, 150_000 + 50_000 + 200_000, "table"),
        ({}, {"cost": -1}, 120_000, "estimate"),
    ],
)
async def test_the_first_price_that_exists_is_used_exactly(talk, settings, cost, microcredits, source):
    attempt = await charged(talk, says("Hi").costing(1000, 200, cached=400, **cost), **settings)
    assert (attempt.microcredits, attempt.price_source) == (microcredits, source)


async def test_missing_usage_is_estimated_from_the_text(talk):
    attempt = await charged(talk, says("word" * 100).without_usage(), prices=OWN)
    assert attempt.usage.estimated and attempt.usage.output_tokens == 100
    assert 100 < attempt.usage.input_tokens < 200


async def test_only_attempts_that_used_tokens_are_charged(talk):
    zeros = {"usage": usage(0, 0)}
    chat = talk(
        fails(500),
        page({"error": {"code": 502}}),
        frames({"error": {"code": 502}}),
        frames(zeros, delta(content="12345678"), drop=True),
        frames(delta(content="Hi"), {"usage": usage(70, 7), "error": {"code": 502}}),
        says("Hi").costing(50, 5),
    )
    await chat.ask()
    assert [(each.usage.output_tokens, each.usage.estimated) for each in chat.attempts] == [
        (2, True),
        (7, False),
        (5, False),
    ]


def test_the_form_can_ask_whether_a_model_has_a_listed_price():
    assert is_known("gpt-4o", "https://api.openai.com/v1")
    assert is_known("deepseek-chat", "https://gateway.example/v1")
    assert not is_known("my-own-tune", "https://api.openai.com/v1")
