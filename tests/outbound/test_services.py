import pytest

from loops.outbound.client import OutboundError
from loops.outbound.services import MAX_BODY_CHARS, PRESETS, call_service

KEY = PRESETS["github"].headers_with(" open/sesame\n")


async def test_a_call_carries_the_key_and_is_narrowed(site):
    link = f'<{site.url}/api/runs?page=2>; rel="next"'
    api = site.page({"runs": [{"state": "green", "log": "long"}]}, headers={"Link": link}, name="api")
    query = {"branch": "a&b", "done": True, "id": [1, 2], "unset": None}
    result = await call_service(api.url, KEY, "get", "/group%2Fapp/runs?top=5", query=query, jmespath="runs[].state")
    assert result == {"status": 200, "body": ["green"], "next_page": f"{api.url}/runs?page=2"}
    (request,) = api.requests
    assert (request.path, request.headers["Authorization"]) == ("/api/group%2Fapp/runs", "Bearer open/sesame")
    assert request.query == {"top": "5", "branch": "a&b", "done": "true", "id": "2"}
    await call_service(api.url, KEY, "GET", result["next_page"])
    assert api.requests[1].query == {"page": "2"}


@pytest.mark.parametrize("body", [{"ref": "main"}, '{"ref": "main"}'])
async def test_a_body_is_sent_as_json(site, body):
    api = site.page({}, 201)
    assert (await call_service(api.url, KEY, "POST", "", body=body))["status"] == 201
    assert (api.requests[0].body, api.requests[0].headers["Content-Type"]) == ({"ref": "main"}, "application/json")


async def test_no_path_or_redirect_leaves_the_base(site, other_site):
    api = site.page(status=302, headers={"Location": "/admin"}, name="api")
    for path in ("../admin", "%2e%2e/admin", "a/../../admin", "..%2Fadmin", other_site.url, f"{site.url}/admin", "x"):
        with pytest.raises(OutboundError) as error:
            await call_service(api.url, KEY, "GET", path)
        assert error.value.code == "OUTSIDE_BASE_URL"
    assert ([request.path for request in site.requests], other_site.requests) == (["/api/x"], [])


async def test_an_echoed_key_cannot_be_read_even_through_a_filter(site):
    api = site.page(rb'{"key": "open\/sesame"}')
    result = await call_service(api.url, KEY, "GET", "", jmespath="reverse(key)")
    assert result["body"] == "[secret]"[::-1]


async def test_an_errors_body_is_not_filtered_away(site):
    result = await call_service(site.page({"message": "No such repo"}, 404).url, KEY, "GET", "", jmespath="runs")
    assert result == {"status": 404, "body": {"message": "No such repo"}}


async def test_a_bad_filter_is_refused_before_the_call_and_never_fails_one_that_was_made(site):
    api = site.page({"id": 1})
    with pytest.raises(OutboundError, match="JMESPath"):
        await call_service(api.url, KEY, "POST", "", jmespath="id[")
    assert api.requests == []
    result = await call_service(api.url, KEY, "POST", "", jmespath="length(id)")
    assert result["body"] == {"id": 1}
    assert "unfiltered" in result["note"]


async def test_a_long_log_keeps_its_beginning_and_its_end(site):
    result = await call_service(site.page(b"Start" + b"." * 99_000 + b"Failed").url, KEY, "GET", "")
    assert (result["body"][:5], result["body"][-6:], result["truncated"]) == ("Start", "Failed", True)
    assert len(result["body"]) < MAX_BODY_CHARS + 10


async def test_a_redirected_write_never_looks_simply_done(site):
    listing = site.page([], name="listing")
    moved, seen = (site.page(status=status, headers={"Location": listing.url}) for status in (301, 302))
    with pytest.raises(OutboundError, match="moved to /listing"):
        await call_service(site.url, KEY, "POST", moved.url, body={})
    assert listing.requests == []
    assert "/listing" in (await call_service(site.url, KEY, "POST", seen.url, body={}))["redirected"]
