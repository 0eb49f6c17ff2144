import asyncio
import json
import re
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.outbound.client import OutboundError
from loops.outbound.mcp import McpTarget, call_tool, list_tools, model_name, stdio_targets
from tests.stand_ins import mcp as stand_in
from tests.stand_ins.mcp import McpSite


@pytest.fixture(scope="module")
def running():
    with McpSite() as server:
        yield server


@pytest.fixture
def server(running):
    running.calls.clear()
    running.headers.clear()
    return running


@pytest.fixture
def target(server):
    return McpTarget("depot", server.url, {"Authorization": "Bearer open-sesame"})


async def failure(target, tool="count", **arguments):
    with pytest.raises(OutboundError) as error:
        await call_tool(target, tool, arguments)
    return error.value


async def waiting_call(server, target, seconds):
    call = asyncio.create_task(call_tool(target, "wait", {"seconds": seconds}))
    while not server.calls:
        assert not (await asyncio.wait([call], timeout=0.01))[0]
    return call


async def test_tools_are_listed_with_their_schema_and_effect(target):
    tools = {tool.name: tool for tool in await list_tools(target)}
    assert (tools["count"].read_only, tools["order"].read_only) == (True, False)
    assert set(tools["order"].input_schema["properties"]) == {"item", "amount"}
    assert tools["order"].description == "Orders more of an item."


async def test_calls_share_one_client_and_carry_the_headers(server, target):
    results = await asyncio.gather(*(call_tool(target, "count", {"item": item}) for item in "abc"))
    assert results == ["7 of a", "7 of b", "7 of c"]
    assert [each["mcp-method"] for each in server.headers] == ["server/discover", *["tools/call"] * 3]
    assert {each["authorization"] for each in server.headers} == {"Bearer open-sesame"}


async def test_pictures_and_echoed_keys_are_replaced(target):
    assert await call_tool(target, "photo", {}) == "The shelves:\n[image not shown: image/png]"
    assert await call_tool(target, "count", {"item": "open-sesame"}) == "7 of [secret]"


async def test_a_failing_or_unknown_tool_is_an_error_and_the_next_call_works(target):
    assert "jammed" in (await failure(target, "jam")).message
    assert "missing" in (await failure(target, "missing")).message
    assert await call_tool(target, "order", {"item": "tea"}) == "Ordered 1 of tea"


async def test_a_cancelled_call_leaves_the_client_usable(server, target):
    call = await waiting_call(server, target, 30)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert await call_tool(target, "count", {"item": "tea"}) == "7 of tea"


async def test_an_edited_server_is_reconnected_without_breaking_a_call_under_way(server, target):
    call = await waiting_call(server, target, 0.3)
    await list_tools(replace(target, headers={"Authorization": "Bearer another"}))
    assert server.headers[-1]["authorization"] == "Bearer another"
    assert await call == "Waited"


async def test_a_call_lost_with_its_server_is_not_repeated_and_the_client_recovers():
    with McpSite() as first:
        target = McpTarget("depot", first.url)
        call = await waiting_call(first, target, 30)
    with McpSite(first.port) as second:
        with pytest.raises(OutboundError):
            await call
        assert await call_tool(target, "count", {"item": "tea"}) == "7 of tea"
    assert second.calls == [("count", {"item": "tea"})]


async def test_a_server_that_forgot_its_session_is_listed_again_at_once():
    with McpSite(sessions=True) as first:
        target = McpTarget("depot", first.url)
        assert await call_tool(target, "count", {"item": "tea"}) == "7 of tea"
        assert "mcp-session-id" in first.headers[-1]
    with McpSite(first.port, sessions=True):
        assert "count" in [tool.name for tool in await list_tools(target)]
        assert await call_tool(target, "count", {"item": "tea"}) == "7 of tea"


async def test_an_answer_past_the_size_limit_is_an_error(target, monkeypatch):
    monkeypatch.setattr("loops.outbound.mcp_transport.MAX_BYTES", 10_000)
    assert (await failure(target, item="x" * 20_000)).code == "TOO_LARGE"


async def test_a_dead_server_is_an_error(dead_port):
    assert "Connection refused" in (await failure(McpTarget("dead", f"http://127.0.0.1:{dead_port}/mcp"))).message


@pytest.mark.parametrize(("status", "advice"), [(200, "not that of an MCP"), (404, "/mcp"), (401, "key"), (502, "502")])
async def test_a_wrong_url_or_key_says_so(site, status, advice):
    assert advice in (await failure(McpTarget("wrong", site.page("Hello", status).url))).message


async def test_the_address_rule_holds_for_a_new_and_for_a_kept_client(server, target, allow):
    await list_tools(target)
    server.headers.clear()
    allow("")
    for _ in range(2):
        assert (await failure(target, item="tea")).code == "ADDRESS_REFUSED"
    assert server.headers == []


async def test_headers_do_not_follow_a_redirect_elsewhere(site, server, target):
    detour = site.page(status=307, headers={"Location": server.url})
    assert "redirects" in (await failure(replace(target, url=detour.url))).message
    assert server.headers == []


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("QLOOP_MCP_CONFIG", str(tmp_path / "mcp.json"))
    return tmp_path / "mcp.json"


async def test_the_operators_program_gets_its_own_variables_only_and_is_restarted_after_a_crash(config):
    program = {"command": sys.executable, "args": ["-P", stand_in.__file__], "env": {"SHELF": 4}}
    servers = {"depot": program, "off": {**program, "disabled": True}, "remote": {"url": "https://mcp.example"}}
    config.write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
    (target,) = stdio_targets().values()
    assert await call_tool(target, "variable", {"name": "QLOOP_SECRET_KEY"}) == "unset"
    assert "may have taken effect" in (await failure(target, "crash")).message
    assert await call_tool(target, "variable", {"name": "SHELF"}) == "4"


async def test_a_missing_program_is_an_error(tmp_path):
    assert "could not be started" in (await failure(McpTarget("gone", command=(str(tmp_path / "gone"),)))).message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("{", "Invalid JSON"),
        ("{}", "mcpServers"),
        ('{"mcpServers": {"a": {"env": "hush"}}}', "a.env"),
    ],
)
def test_a_broken_configuration_is_refused_without_quoting_it(config, text, cause):
    if text:
        config.write_text(text)
    with pytest.raises(Refusal, match=cause) as refusal:
        stdio_targets()
    assert "hush" not in refusal.value.message


def test_a_plain_name_is_the_server_and_the_tool():
    assert model_name("depot", "stock.count", set()) == "depot_stock_count"


@given(st.text(max_size=40), st.lists(st.text(max_size=128), max_size=5))
def test_names_are_valid_and_never_collide(server, tools):
    taken = set()
    for tool in tools * 2:
        name = model_name(server, tool, taken)
        assert re.fullmatch("[A-Za-z0-9_-]{1,64}", name)
        assert name not in taken
        taken.add(name)
