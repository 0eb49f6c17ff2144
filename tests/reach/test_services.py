import json
import sys

import pytest

from loops.models import AuditEntry, HttpService
from loops.profiles.settings import ProfileSettings
from loops.tools.connected import switched_on
from tests.stand_ins import mcp
from tests.stand_ins.model import calls, finalizes


def outcomes(api, tools, *wanted, **settings):
    """What one round of these calls gave the model, and the model."""
    chat = api.chat(sum(wanted[1:], wanted[0]), finalizes(), tools=tools, **settings)
    assert chat.ask()["status"] == "completed"
    return [json.loads(each) for each in chat.model.requests[1].results], chat.model


def test_a_service_is_read_with_its_key_which_the_model_never_sees(api, shop):
    shop.body["echo"] = "open-sesame"
    wanted = [
        calls("shop_read", path="/orders", query={"page": 2}, jmespath="[orders[0].state, echo]"),
        calls("shop_read", path="/../elsewhere"),
        calls("shop_write", method="POST", path="/orders"),
    ]
    (read, outside, off), model = outcomes(api, {"shop": {"read": True}}, *wanted)
    assert read["data"] == {"status": 200, "body": ["open", "[secret]"]}
    assert (outside["code"], off["code"]) == ("OUTSIDE_BASE_URL", "NOT_IMPLEMENTED")
    (request,) = shop.requests
    assert (request.headers["Authorization"], request.query) == ("Bearer open-sesame", {"page": "2"})
    assert all(b"sesame" not in each.raw for each in model.requests)
    assert "sesame" not in json.dumps([api.items("/http-services"), list(AuditEntry.objects.values("wording"))])


def test_only_allowed_methods_are_sent_and_an_error_status_is_a_tool_error(api, shop):
    shop.status = 409
    wanted = [calls("shop_write", method=each, path="/orders", body={"id": 8}) for each in ("DELETE", "GET", "post")]
    results, _ = outcomes(api, {"shop": {"write": True}}, *wanted, allowed=["shop.write"])
    assert [each["code"] for each in results] == ["METHOD_NOT_ALLOWED", "METHOD_NOT_ALLOWED", "HTTP_ERROR"]
    assert [(each.method, each.body) for each in shop.requests] == [("POST", {"id": 8})]


def test_a_service_has_no_switch_for_writing_until_its_methods_are_widened(api, web):
    assert api.post("/http-services", name="wiki", url=web.url)["methods"] == ["GET"]
    assert api.request("POST", "/profiles", json={"name": "p", "tools": {"wiki": {"write": True}}}).status_code == 422


def test_a_new_url_drops_the_secrets_and_other_edits_keep_them(api, web, shop):
    kept = api.patch(shop.path, url=f"{shop.url}/?key=abcdef1", description="Orders.")
    assert (kept["url"], kept["secret_names"]) == (f"{shop.url}/", ["Authorization", "key"])
    api.post(f"{shop.path}/test", path="/a")
    assert shop.requests[0].query == {"key": "abcdef1"}
    other = web.page("Hello")
    assert api.patch(shop.path, url=other.url)["secret_names"] == []
    assert api.post(f"{shop.path}/test") == {"status": 200, "body": "Hello"}
    assert (other.requests[0].headers["Authorization"], other.requests[0].query) == (None, {})


def test_a_preset_puts_the_token_in_its_header(api, web):
    made = api.post("/http-services", name="lab", preset="gitlab", token=" glpat-12345 ", url=web.page().url)
    api.post(f"/http-services/{made['id']}/test", path="/projects")
    assert web.requests[0].headers["PRIVATE-TOKEN"] == "glpat-12345"
    assert "pipelines" in made["description"]


def test_bad_fields_are_refused_by_name(api, shop, monkeypatch):
    def refusal(path="/http-services", **fields):
        answer = api.request("POST", path, json={"name": "new", "url": shop.url} | fields)
        assert answer.status_code == 422
        return answer.json()["error"]["message"]

    for name in ("SHOP", "chat", "chat_read", "finalize", "two words", "a.b"):
        assert refusal(name=name).startswith("name:")
    assert refusal("/mcp-servers", name="shop").startswith("name:")
    assert refusal("/mcp-servers", command="ls").startswith("command:")
    assert "not that of an MCP server" in refusal("/mcp-servers")
    assert refusal(headers={"X-Key": "a\nHost: b"}).startswith("headers:")
    assert "hunter22" not in refusal(url=shop.url.replace("//", "//me:hunter22@"))
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", "")
    assert "QLOOP_ALLOW_PRIVATE" in refusal()
    assert (len(api.items("/http-services")), api.items("/mcp-servers")) == (1, [])


def test_only_the_teams_owners_touch_a_service(api, shop):
    for member, status in ((api.colleague("editor"), 403), (api.stranger(), 404)):
        for method, path in (("PATCH", shop.path), ("DELETE", shop.path), ("POST", f"{shop.path}/test")):
            assert member.request(method, path, json={}).status_code == status
    assert not shop.requests


def test_an_unreadable_secret_breaks_its_own_service_and_nothing_else(api, web, shop):
    HttpService.objects.update(sealed_headers="sealed under another key")
    wanted = calls("shop_read", path="/"), calls("search_visit", url=web.page("Fine").url)
    (broken, visit), _ = outcomes(api, {"shop": {"read": True}}, *wanted)
    assert (broken["code"], visit["data"]["text"]) == ("SERVICE_UNAVAILABLE", "Fine")
    assert api.items("/http-services")[0]["secret_names"] is None
    assert api.patch(shop.path, headers={"X-Key": "another-key"})["secret_names"] == ["X-Key"]


def test_a_read_only_mcp_tool_needs_no_approval_and_a_dead_server_is_a_tool_error(api, depot):
    tools, count = {"depot": {"count": True}}, calls("depot_count", item="open-sesame")
    (result,), model = outcomes(api, tools, count)
    assert result["data"] == "7 of [secret]"
    assert [name for name in model.requests[0].tools if name.startswith("depot")] == ["depot_count"]
    assert depot.headers[-1]["x-key"] == "open-sesame"
    depot.__exit__()
    assert outcomes(api, tools, count)[0][0]["code"] == "UNREACHABLE"
    assert api.request("POST", f"/mcp-servers/{depot.id}/refresh").status_code == 422
    assert len(api.items("/mcp-servers")[0]["tools"]) == 5


def test_a_program_comes_from_the_operators_file_and_a_broken_file_fails_only_its_tools(api, tmp_path, monkeypatch):
    program = {"command": sys.executable, "args": ["-P", mcp.__file__], "env": {"DEPOT_TOKEN": "open-sesame"}}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"local": program}}))
    monkeypatch.setenv("QLOOP_MCP_CONFIG", str(config))
    assert api.request("POST", "/mcp-servers", json={"name": "a", "program": "other"}).status_code == 422
    api.post("/mcp-servers", name="depot", program="local")
    tools, read = {"depot": {"variable": True}}, calls("depot_variable", name="DEPOT_TOKEN")
    assert outcomes(api, tools, read)[0][0]["data"] == "[secret]"
    config.write_text("{")
    assert "QLOOP_MCP_CONFIG" in outcomes(api, tools, read)[0][0]["error"]


@pytest.mark.parametrize("tools", [{"chat": {"search": True}}, {"shop": {"read": False}}])
async def test_a_profile_with_no_service_switched_on_looks_none_up(tools):
    # With no context and no database, any look-up would raise.
    assert await switched_on(ProfileSettings(tools=tools), None) == []
