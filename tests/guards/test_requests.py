import pytest

from loops.api import base
from tests.guards.routes import PARAMETER, templates


def code(answer):
    return answer.status_code, answer.json()["error"]["code"]


@pytest.mark.parametrize("path", ["/login", "/settings", "/nothing-here"])
def test_pages_carry_the_security_headers(api, pages, path):
    headers = pages(api).get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert (headers["x-content-type-options"], headers["referrer-policy"]) == ("nosniff", "same-origin")


def test_no_page_takes_a_post_without_the_token_or_from_another_origin(api, pages):
    unsigned, foreign = pages(api), pages(api)
    del unsigned.headers["X-CSRFToken"]
    foreign.headers["Origin"] = "https://elsewhere.example"
    for_people = [
        each for each in templates() if not each.startswith(("/api/", "/v1/", "/hooks/", "/healthz", "/metrics"))
    ]
    for path in (PARAMETER.sub("1", each) for each in for_people):
        assert "The form has expired" in unsigned.post(path).text, path
    assert foreign.post("/account/tokens", data={"name": "a"}).status_code == 403


def test_a_session_is_no_token_and_a_token_no_session(api, pages, server):
    assert code(pages(api).get("/api/v1/team")) == (401, "unauthorized")
    assert server.http.get("/settings", headers={"Authorization": f"Bearer {api.token}"}).status_code == 302


def test_an_unknown_host_is_refused_with_the_remedy(api, pages):
    host = {"Host": "elsewhere.example"}
    answer = pages(api).get("/settings", headers=host)
    assert answer.status_code == 400 and "QLOOP_PUBLIC_URL" in answer.text
    assert code(api.request("GET", "/team", headers=host)) == (400, "bad_request")


def test_api_errors_are_json_and_english_on_every_path(api, monkeypatch):
    def crash(*arguments):
        raise RuntimeError("a detail that must stay in the log")

    def ask(method, path, **options):
        answer = api.request(method, path, headers={"Accept-Language": "ja"}, **options)
        assert answer.text.isascii() and "a detail" not in answer.text
        return answer

    assert code(ask("GET", "/nothing")) == code(ask("GET", f"/chats/{2**70}")) == (404, "not_found")
    assert code(ask("GET", "/tasks/a%00b")) == (404, "not_found")
    wrong = ask("DELETE", "/team")
    assert code(wrong) == (405, "method_not_allowed") and "PATCH" in wrong.headers["allow"]
    assert "cannot be blank" in ask("PATCH", "/team", json={"name": " "}).text  # Django has this one in Japanese
    monkeypatch.setattr("loops.api.team.change_team", crash)
    monkeypatch.setattr("loops.api.team.save_connection", crash)
    assert code(ask("PATCH", "/team", json={})) == (500, "server_error")
    waiting = ask("POST", "/connections", json={"name": "a", "base_url": "", "model": "a", "wire": "demo"})
    assert code(waiting) == (500, "server_error")


def test_bodies_are_limited_in_size_and_nesting(api):
    def send(content):
        return code(api.request("PATCH", "/team", content=content))

    assert send(b" " * (2**20 + 1)) == send(iter([b" " * 2**19] * 3)) == (413, "too_large")
    assert send(b"[" * 66 + b"]" * 66) == send(b"[" * 500_000) == (422, "too_deep")
    assert send(b"[" * 64 + b"]" * 64) == (422, "invalid")
    assert send(b"{") == send(b"\xff") == send(b'{"trace_days": NaN}') == (422, "bad_json")


def test_a_token_that_sends_too_fast_is_slowed_and_others_are_not(api, monkeypatch):
    monkeypatch.setattr(base, "BURST", 3)
    monkeypatch.setattr(base, "REQUESTS_A_SECOND", 0)
    answers = [api.request("GET", "/team") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert code(answers[-1]) == (429, "too_fast") and answers[-1].headers["retry-after"]
    assert api.colleague().get("/team")
