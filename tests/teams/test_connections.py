import pytest

from loops.models import Connection, User
from tests.stand_ins.model import calls, fails, page

KEY = "sk-very-secret"
NEW = "/settings/connections/new"
PROOF = calls("report_status", status="ready").costing(10_000, 1_000)


def form(model, action="save", **changes):
    fields = {"base_url": model.base_url, "model": model.name, "wire": "chat", "concurrency": 4}
    return fields | {"input_price": 1, "output_price": 2, "action": action} | changes


def test_the_welcome_saves_a_default_model_and_opens_a_chat(api, pages, models):
    model = models.model()
    answer = pages(api).post("/welcome", data=form(model, api_key=KEY, base_url=f"{model.base_url}/chat/completions"))
    (connection,) = api.items("/connections")
    assert (connection["name"], connection["base_url"], connection["has_key"]) == (model.name, model.base_url, True)
    assert api.get("/team")["default_connection"] == connection["id"]
    assert api.wait(api.post(f"{answer.headers['location']}/messages", text="Hi")["run"])["status"] == "completed"
    for path in ("/settings/connections", f"/settings/connections/{connection['id']}", "/settings/audit"):
        shown = pages(api).get(path).text
        assert model.name in shown and KEY not in shown


def test_a_key_in_the_address_is_refused_and_a_change_of_key_or_address_is_audited(api, models):
    model, given = models.model(), {"name": "main", "model": "m"}
    for url in (f"{model.base_url}?api-key={KEY}", model.base_url.replace("//", f"//me:{KEY}@")):
        assert api.request("POST", "/connections", json=given | {"base_url": url}).status_code == 422
    made = api.post("/connections", base_url=f"{model.base_url}?api-version=1", api_key=f"Bearer {KEY}", **given)
    assert Connection.objects.get().api_key == KEY
    api.patch(f"/connections/{made['id']}", base_url=f"{model.base_url}/responses/")
    assert [each["text"] for each in api.items("/audit")[:3]] == [
        "Removed the key of main.",
        f"Saved the connection main, to the model m at {model.base_url}.",
        "Stored a new key for main.",
    ]


def test_a_local_preset_starts_free_and_with_few_requests_at_once(api, pages):
    shown = pages(api).get("/welcome?provider=ollama").text
    assert 'name="input_price" value="0"' in shown and 'name="concurrency" value="2"' in shown


def test_the_models_are_listed_before_one_is_chosen(api, pages, models):
    model = models.model()
    asking = form(model, "models") | {"model": ""}
    assert 'name="model" value="stand-in"' in pages(api).post(NEW, data=asking).text
    model.listing = page({"data": [{"id": "big"}, {"id": "<small>"}]})
    assert '<option value="&lt;small&gt;">' in pages(api).post(NEW, data=asking).text
    model.listing = fails(401, f"Bad key {KEY}")
    refused = pages(api).post(NEW, data=asking | {"api_key": KEY})
    assert refused.status_code == 422 and "refused the API key" in refused.text and KEY not in refused.text


def test_a_test_says_what_happened_saves_nothing_and_is_charged(api, pages, models):
    model = models.model(PROOF, fails(401))
    assert "the model called a tool" in pages(api).post(NEW, data=form(model, "test")).text
    assert "refused the API key" in pages(api).post(NEW, data=form(model, "test")).text
    assert (api.get("/team")["credits_today"], api.items("/connections")) == (1.2, [])


@pytest.mark.parametrize(("name", "asks"), [("gpt-4o-mini", False), ("home-made", True)])
def test_prices_are_asked_for_only_when_the_model_is_unknown(api, pages, models, name, asks):
    unpriced = form(models.model(name=name), input_price="", output_price="")
    answer = pages(api).post(NEW, data=unpriced)
    assert ("does not know what this model costs" in answer.text, Connection.objects.exists()) == (asks, not asks)
    assert pages(api).post(NEW, data=unpriced | {"estimate": "on"}).status_code == 302


def test_a_stored_key_never_follows_a_new_url(api, pages, models):
    first, connection_id = api.connect(PROOF, api_key=KEY)
    second, client, path = models.model(PROOF), pages(api), f"/settings/connections/{connection_id}"
    listings = []
    second.listing = lambda request: listings.append(request) or page({"data": []})
    for model, action in [(first, "save"), (first, "test"), (second, "test"), (second, "models")]:
        client.post(path, data=form(model, action))
    assert KEY in first.requests[0].headers["authorization"]
    assert KEY not in str([second.requests[0].headers, listings[0].headers])
    assert api.get(f"/connections/{connection_id}")["has_key"]
    assert not api.patch(f"/connections/{connection_id}", base_url=second.base_url)["has_key"]


def test_only_the_operator_points_a_connection_at_a_private_address(api, pages, models, monkeypatch):
    monkeypatch.setenv("QLOOP_ALLOW_PRIVATE", "")
    model, owner = models.model(PROOF), api.colleague("owner")
    for action in ("save", "test", "models"):
        answer = pages(owner).post(NEW, data=form(model, action))
        assert answer.status_code == 422 and "QLOOP_ALLOW_PRIVATE" in answer.text
    body = {"name": "local", "base_url": model.base_url, "model": "m"}
    assert "QLOOP_ALLOW_PRIVATE" in owner.request("POST", "/connections", json=body).json()["error"]["message"]
    assert (model.requests, api.items("/connections")) == ([], [])

    User.objects.filter(pk=api.actor.user.pk).update(is_superuser=True)
    assert "the model called a tool" in pages(api).post(NEW, data=form(model, "test")).text
    path = f"/connections/{api.post('/connections', **body)['id']}"
    assert owner.patch(path, name="renamed")
    assert owner.request("PATCH", path, json={"base_url": models.model().base_url}).status_code == 422


def test_the_demo_model_neither_replaces_a_real_default_nor_is_a_fallback(api, pages):
    client = pages(api)
    assert [client.post("/welcome/demo").status_code for _ in range(2)] == [307, 307]
    (demo,) = api.items("/connections")
    _, real = api.connect()
    assert api.request("PATCH", f"/connections/{real}", json={"fallback": demo["id"]}).status_code == 422
    client.post(f"/settings/connections/{real}/default")
    assert client.post("/welcome/demo").status_code == 409
    assert api.get("/team")["default_connection"] == real
