import json
import threading

import httpx
import openai
import pytest

from loops.chat import following
from loops.chat.scene import Scene
from loops.models import Run
from tests.live import until
from tests.stand_ins.model import DONE, calls, delta, fails, finalizes, finish, frames, says

HELLO = [{"role": "user", "content": "Hello."}]
OPENING = "The ferry leaves at nine, and"


@pytest.fixture
def client(api):
    http = httpx.Client(trust_env=False)
    with openai.OpenAI(base_url=f"{api.server.url}/v1", api_key=api.token, http_client=http) as made:
        yield made


@pytest.fixture
def profile(api):
    """A profile's name, and the chat and model that go with it."""

    def make(*steps, **settings):
        chat = api.chat(*steps, **settings)
        return api.get(f"/profiles/{chat.profile}")["name"], chat

    return make


def post(api, **body):
    return api.server.http.post("/v1/chat/completions", json=body, headers={"Authorization": f"Bearer {api.token}"})


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_a_profile_is_listed_and_its_tools_read_the_requests_messages(api, client, profile):
    name, chat = profile(calls("chat_search", query="bergen"), finalizes("Rain."))
    assert name in [each.id for each in client.models.list()]
    filler = [{"role": role, "content": "So."} for role in ("assistant", "user") * 20]
    messages = [{"role": "developer", "content": "Be Mira."}, {"role": "user", "content": "I live in Bergen."}, *filler]
    answer = client.chat.completions.create(model=name, messages=messages)
    assert (answer.choices[0].message.content, answer.choices[0].finish_reason) == ("Rain.", "stop")
    assert (answer.usage.prompt_tokens, answer.usage.total_tokens) == (200, 220)
    first, second = chat.model.requests
    assert ("Be Mira." in first.system, "Bergen" in first.text, "Bergen" in second.results[0]) == (True, False, True)
    assert {name.partition("_")[0] for name in first.tools} == {"chat", "search", "finalize"}
    replayed = Scene.from_trace(api.events(answer.qloop["run"], "run_started")[0])
    assert [floor.number for floor in replayed.search("bergen", 5)] == [1]


def test_a_request_shaped_like_sillytaverns_makes_the_main_reply_with_its_own_sampling(api, profile):
    name, chat = profile(finalizes("CAPSULE"), output="capsule", capsule_inject={"depth": 1})
    said = [("system", "Be Mira."), ("assistant", "Aboard?"), ("user", "Yes."), ("system", "Be brief.")]
    sampling = {"temperature": 0.7, "max_tokens": 300, "top_p": 1, "presence_penalty": 0, "stop": ["\nAnn:"]}
    messages = [{"role": role, "content": text} for role, text in said]
    answer = post(api, model=name, messages=messages, stream=True, logit_bias={}, seed=None, n=1, **sampling)
    *events, done = (line.removeprefix("data: ") for line in answer.text.split("\n\n") if line)
    assert "".join(json.loads(each)["choices"][0]["delta"].get("content", "") for each in events) == "A plain reply."
    assert done == "[DONE]"
    (main,) = chat.model.plain_requests
    assert main.texts() == ["Be Mira.", "Aboard?", "Yes.", "CAPSULE", "Be brief."]
    assert sampling.items() <= main.body.items()
    assert "max_tokens" not in chat.model.requests[0].body


def test_a_chat_lends_its_notes_lore_and_memory_and_its_readers_see_no_message(api, client, profile):
    name, chat = profile(calls("note_add", text="old note") + finalizes(), output="capsule")
    chat.ask()
    lore = json.dumps({"entries": [{"key": ["ferry"], "content": "It leaks."}]})
    book = api.ok("POST", "/imports", params={"name": "lore.json"}, content=lore).json()["id"]
    api.patch(chat.path, shared=True, lorebooks=[book])
    api.post(f"{chat.path}/memory", title="Debt", text="Two coins.", pinned=True)
    chat.model.add(calls("note_add", text="new note") + finalizes())
    answer = client.chat.completions.create(
        model=f"{name}@{chat.id}", messages=[{"role": "user", "content": "My secret ferry."}]
    )
    assert "old note" in chat.model.requests[-1].system
    assert all(text in chat.model.plain_requests[-1].system for text in ("It leaks.", "Two coins."))
    assert (chat.notes(), len(chat.texts())) == (["old note", "new note"], 2)
    reader = api.colleague("owner")
    assert reader.request("GET", f"/runs/{answer.qloop['run']}/trace.jsonl").status_code == 404
    assert len(reader.items("/runs")) == 1
    assert Run.objects.get(pk=answer.qloop["run"]).input == {}


def test_an_agents_drafts_are_never_streamed(client, profile):
    name, _chat = profile(says("Let me think about that for a while.").after(0.1), finalizes("Rain.").after(0.2))
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(client.chat.completions.create(model=name, messages=HELLO, **options))
    assert (text_of(chunks), chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == (
        "Rain.",
        "stop",
        220,
    )


def test_a_main_reply_streams_as_it_is_written_and_says_when_it_was_cut_off(client, profile):
    name, chat = profile(finalizes().after(0.1), output="capsule")
    chat.model.plain = frames(
        delta(content=OPENING), gate := threading.Event(), delta(content=" then"), finish("length"), DONE
    )
    stream = client.chat.completions.create(model=name, messages=HELLO, stream=True)
    assert text_of([next(stream), next(stream)]) == OPENING
    gate.set()
    rest = list(stream)
    assert (text_of(rest), rest[-1].choices[0].finish_reason) == (" then", "length")


def test_a_reply_that_starts_again_ends_the_stream_with_an_error(client, profile):
    name, chat = profile(finalizes().after(0.1), output="capsule")
    chat.model.plain = frames(delta(content=OPENING), gate := threading.Event(), drop=True)
    stream = client.chat.completions.create(model=name, messages=HELLO, stream=True)
    assert text_of([next(stream), next(stream)]) == OPENING
    chat.model.plain = says("Something else entirely, and longer than before.")
    gate.set()
    with pytest.raises(openai.APIError, match="began its reply again"):
        next(stream)


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_is_an_error_status_that_the_client_does_not_retry(client, profile, stream):
    name, chat = profile(then=fails(401, "Wrong key."))
    with pytest.raises(openai.InternalServerError, match="Wrong key") as raised:
        client.chat.completions.create(model=name, messages=HELLO, stream=stream)
    assert (raised.value.status_code, raised.value.code, len(chat.model.requests)) == (502, "bad_key", 1)


def test_a_fallback_is_not_called_finished_and_no_text_is_an_error(api, profile):
    name, _chat = profile(says("Half a thought."), calls("chat_search", query="x"), max_rounds=1)
    assert post(api, model=name, messages=HELLO).json()["choices"][0]["finish_reason"] == "length"
    assert post(api, model=name, messages=HELLO).json()["error"]["code"] == "max_rounds"


def test_a_client_that_gives_up_waiting_cancels_the_run(client, profile):
    name, chat = profile(finalizes().after(threading.Event()))
    with pytest.raises(openai.APITimeoutError):
        client.with_options(timeout=0.5, max_retries=0).chat.completions.create(model=name, messages=HELLO)
    until(Run.objects.filter(kind="endpoint", status="cancelled").exists)
    assert all(request.hung_up.wait(5) for request in chat.model.requests)


def test_a_long_wait_keeps_a_stream_alive_and_leaving_it_cancels_the_run(client, profile, monkeypatch):
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 0)
    name, _chat = profile(finalizes().after(threading.Event()))
    with client.chat.completions.create(model=name, messages=HELLO, stream=True) as stream:
        assert text_of([next(stream)]) == ""
    until(Run.objects.filter(kind="endpoint", status="cancelled").exists)


def test_what_cannot_be_served_is_refused_before_any_run(api, profile):
    name, chat = profile()
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
    for change in ({"messages": []}, {"messages": picture}, {"n": 2}, {"tools": [{}]}, {"temperature": "hot"}):
        answer = post(api, **{"model": name, "messages": HELLO} | change)
        assert (answer.status_code, answer.json()["error"]["param"].split(".")[0]) == (400, *change)
    for caller, model, status in (
        (api.colleague("viewer"), name, 403),
        (api.stranger(), name, 404),
        (api.colleague(), f"{name}@{chat.id}", 404),
        (api, f"{name}@nowhere", 404),
    ):
        assert post(caller, model=model, messages=HELLO).status_code == status
    assert api.server.http.get("/v1/models").json()["error"]["type"] == "authentication_error"
    assert not Run.objects.exists()


def test_the_daily_limit_is_a_quota_error(api, profile):
    name, _chat = profile(connection={"input_price": 1000, "output_price": 1000})
    api.patch("/team", daily_credit_limit=1)
    allowed, refused = (post(api, model=name, messages=HELLO) for _ in range(2))
    assert (allowed.status_code, refused.status_code, refused.json()["error"]["type"]) == (
        200,
        429,
        "insufficient_quota",
    )
