import pytest

from loops.llm.probe import list_models, prove_tool_call
from loops.llm.types import Fault
from tests.stand_ins.model import calls, calls_with, fails, page, says


async def test_models_are_listed_in_order(server, endpoint_of):
    model = server.model()
    model.listing = page({"data": [{"id": "models/b"}, {"id": "a"}]})
    assert await list_models(endpoint_of(model)) == ["a", "b"]


@pytest.mark.parametrize(
    ("listing", "name"), [(fails(401, "No: sk-secret-key"), "bad_key"), (page("<p>Hi"), "not_an_api")]
)
async def test_a_failed_listing_names_its_cause(server, endpoint_of, listing, name):
    model = server.model()
    model.listing = listing
    with pytest.raises(Fault) as raised:
        await list_models(endpoint_of(model, api_key="sk-secret-key"))
    assert raised.value.name == name and "secret" not in raised.value.words


async def test_a_proof_reports_what_it_learned_and_spent(server, endpoint_of):
    model = server.model(fails(400, "Unknown field stream_options."), calls("report_status", status="ready"))
    result = await prove_tool_call(endpoint_of(model))
    assert (result.ok, result.learned["omit"], len(result.attempts)) == (True, ["stream_options"], 1)


@pytest.mark.parametrize(
    ("step", "why"),
    [
        (says("Ready!"), "no usable tool call"),
        (calls_with("report_status", "{"), "no usable tool call"),
        (fails(503, "Loading model."), "Loading model."),
        (fails(401), "refused the API key"),
    ],
)
async def test_a_failed_proof_says_why_without_retry_or_fallback(server, endpoint_of, step, why):
    model, spare = server.model(step), server.model(calls("report_status", status="ready"))
    result = await prove_tool_call(endpoint_of(model, fallback=endpoint_of(spare)))
    assert not result.ok and why in result.message
    assert (len(model.requests), spare.requests) == (1, [])
