import json
import threading

import httpx
import pytest
from django.utils import timezone

from loops.models import Event, Run
from loops.web.trace.panel import Feed, Reader
from tests.live import until
from tests.stand_ins.model import calls, fails, finalizes, says
from tests.web.watching import close_code, heard, parsed, watching, words

HOSTILE = '<script>alert(1)</script><img src="http://pictures.test/a.png"> ![b](http://pictures.test/b.png)'


def numbers(tree):
    return [int(each.get("data-seq")) for each in tree.cssselect("[data-seq]")]


def cursor(tree):
    return {each.name: each.value for each in tree.cssselect("[data-live] input")}


def recorded(api, *events, **fields):
    """An ended run of the member's own, with these events."""
    run = Run.objects.create(team=api.actor.team, author=api.actor.user, kind="replay", status="completed", **fields)
    Event.objects.bulk_create(
        Event(run=run, seq=seq, at=timezone.now(), type=type, json=json.dumps(data))
        for seq, (type, data) in enumerate(events, 1)
    )
    return run.pk


def test_the_panel_shows_the_whole_run(api, pages):
    steps = fails(429), says("Looking.") + calls("chat_search", query="kiwi"), calls("nothing"), finalizes("Found it.")
    chat = api.chat(*steps, output="capsule")
    api.patch(chat.path, reply_connection=api.get(f"/profiles/{chat.profile}")["connection"])
    run, client = chat.ask("Where is the kiwi?"), pages(api)
    panel = parsed(client.get(f"/runs/{run['id']}/panel"))
    stats = dict(zip(words(panel, ".stat dt"), words(panel, ".stat dd"), strict=True))
    assert (stats["Rounds"], stats["Tool calls"], stats["Tokens in / out"]) == ("3", "3", "400 / 40")
    assert words(panel, ".step.assistant dd")[0] == "kiwi"
    assert "NOT_IMPLEMENTED" in words(panel, ".step.error")[0]
    assert "Attempt 1 failed" in words(panel, ".step.warning")[0]
    assert "Found it." in words(panel, "[id$=-injected]")[0]
    assert words(panel, ".span > :first-child")[-2:] == ["finalize", "Main reply"]
    assert numbers(panel) == [each["seq"] for each in api.events(run["id"])]
    assert not panel.cssselect("[data-live]")
    assert client.get(f"/runs/{run['id']}/trace.jsonl").text == api.ok("GET", f"/runs/{run['id']}/trace.jsonl").text
    assert '"type": "run_finished"' in words(parsed(client.get(f"/runs/{run['id']}/raw")))[0]
    assert "Capsule reused" in client.get(f"/runs/{chat.generate('swipe')['id']}/panel").text


def test_the_panel_shows_lore_replays_and_events_that_it_does_not_know(api, pages):
    lore = [{"book": "Coast", "uid": 1, "title": "Harbour", "reason": "key", "key": "quay"}]
    run = recorded(
        api,
        ("run_started", {"lore": lore, "memory": [{"id": "n1", "title": "The storm"}]}),
        ("llm_response", {"round": 1, "reasoning": "Hmm.", "duration_ms": 5}),
        ("tool_result", {"name": "ci_get", "result": {"ok": True, "data": "x" * 9000}, "replayed": "recorded"}),
        ("tool_error", {"name": "ci_post", "code": "NO", "message": "Not now.", "replayed": "blocked"}),
        ("context_shortened", {"results": 2, "tokens": 900}),
        ("llm_fallback", {"connection": "Spare", "fault": "stalled", "message": "slow"}),
        ("approval_decided", {"name": "ci_post", "status": "expired"}),
        ("moon_landed", {"site": {"name": "Tranquility"}}),
        ("run_finished", {"status": "completed"}),
    )
    panel = parsed(pages(api).get(f"/runs/{run}/panel"))
    shown = words(panel)[0]
    expected = "on the key quay", "The storm", "Recorded result", "Not run in a test", "1,000 more characters"
    assert [
        each for each in (*expected, "900 tokens", "Spare", "Nobody answered", "Tranquility") if each not in shown
    ] == []
    assert words(panel, "details:not([open]) p") == ["Hmm."]
    assert "/studio/" not in pages(api).get(f"/runs/{run}").text


def test_an_expired_trace_keeps_its_totals(api, pages):
    shown = words(parsed(pages(api).get(f"/runs/{recorded(api, trace_kept=False, rounds=7, reply='Up.')}")), ".trace")
    assert all(each in shown[0] for each in ("has expired", "Rounds7", "Up."))


def test_two_panels_of_one_run_share_no_id(api, pages):
    run, client = api.chat().ask(), pages(api)
    ids = parsed(client.get(f"/runs/{run['id']}/panel").text + client.get(f"/runs/{run['id']}/panel").text).xpath(
        "//@id"
    )
    assert len(ids) == len(set(ids)) > 10


def test_a_dropped_socket_gets_each_event_exactly_once(api, pages):
    first, second = threading.Event(), threading.Event()
    chat = api.chat(calls("note_add", text="one").after(first), finalizes().after(second))
    run, client = chat.send("Go.")["run"], pages(api)
    until(lambda: api.events(run, "llm_request"))
    panel = parsed(client.get(f"/runs/{run}/panel"))
    with watching(client, f"/ws/runs/{run}", **cursor(panel)) as socket:
        first.set()
        before = heard(socket, "tool_result")
    second.set()
    api.wait(run)
    resumed = cursor(panel) | {"after": before.cssselect("[name=after]")[-1].value}
    with watching(client, f"/ws/runs/{run}", **resumed) as socket:
        after = heard(socket, "run_finished")
    assert numbers(panel) + numbers(before) + numbers(after) == list(range(1, 11))
    assert after.cssselect(f"#{resumed['panel']}-summary .badge.completed")


def test_watchers_of_one_run_each_get_their_own_panel_and_controls(api, pages):
    go = threading.Event()
    chat = api.chat(calls("note_add", text="one").after(go), finalizes().after(30))
    api.patch(chat.path, shared=True)
    path = f"/ws/runs/{chat.send('Go.')['run']}"
    with (
        watching(pages(api), path, panel="a") as own,
        watching(pages(api.colleague("viewer")), path, panel="b") as other,
    ):
        go.set()
        mine, theirs = heard(own, "tool_result"), heard(other, "tool_result")
    assert mine.cssselect("#a-summary button") and not mine.cssselect("#b-summary")
    assert theirs.cssselect("#b-summary") and not theirs.cssselect("button")


def test_a_batch_is_read_once_for_all_its_watchers(api, django_assert_num_queries):
    run = api.chat().ask()["id"]
    feed, reader = Feed.of(run), Reader(True, "en", "UTC")
    first = feed.read(2, reader)
    with django_assert_num_queries(0):
        assert Feed.of(run).read(2, reader) is first


def test_a_call_that_waits_for_approval_shows_until_it_is_decided(api, pages, web):
    api.post("/http-services", name="shop", url=web.page({}).url, methods=["GET", "POST"])
    chat = api.chat(calls("shop_write", method="POST", path="/orders"), finalizes(), tools={"shop": {"write": True}})
    run, client = chat.send("Order tea.")["run"], pages(api)
    with watching(client, f"/ws/runs/{run}") as socket:
        approve = heard(socket, "/approve").xpath("//*[@id='trace-approvals']//@hx-post")[0]
        assert approve in client.get(f"/runs/{run}/panel").text
        client.post(approve)
        rest = heard(socket, "run_finished")
    assert words(rest, "#trace-approvals") == [""]
    assert f"{api.actor.user.username} approved the call." in words(rest)[0]


@pytest.mark.parametrize("subject", ["runs", "chats"])
def test_a_socket_checks_login_team_privacy_and_origin(api, pages, server, subject):
    chat = api.chat()
    run = chat.ask()["id"]
    path = f"/ws/{subject}/{run if subject == 'runs' else chat.id}"
    with httpx.Client(base_url=server.url) as nobody:
        tries = (
            (nobody, None),
            (pages(api.stranger()), None),
            (pages(api.colleague()), None),
            (pages(api), "http://a.test"),
        )
        for client, origin in tries:
            with watching(client, path, origin) as socket:
                assert close_code(socket) == 4403
    with watching(pages(api), path) as socket:
        assert "done" in words(heard(socket, "done"))[0]


def test_model_text_stays_text_and_loads_no_picture(api, pages):
    chat = api.chat(says(HOSTILE) + calls(HOSTILE, **{HOSTILE: [HOSTILE]}), finalizes(HOSTILE))
    run, client = chat.ask(HOSTILE)["id"], pages(api)
    trees = [parsed(client.get(path)) for path in (f"/runs/{run}", f"/runs/{run}/raw", "/runs", "/chats", chat.path)]
    for path, last_words in ((f"/ws/runs/{run}", "run_finished"), (f"/ws{chat.path}", "chat-trace")):
        with watching(client, path) as socket:
            trees.append(heard(socket, last_words))
    for tree in trees:
        assert "<script>alert(1)</script>" in tree.text_content()
        assert not tree.cssselect("script:not([src]), img[src*=pictures]")


def test_runs_are_paged_and_filtered(api, pages):
    ids, client = [recorded(api) for _ in range(32)][::-1], pages(api)
    Run.objects.filter(pk=ids[5]).update(status="failed")

    def listed(query):
        tree = parsed(client.get(f"/runs{query}"))
        return [int(each) for each in tree.xpath("//tr/@data-id")], dict(zip(*map(tree.xpath, links), strict=True))

    links = "//a[@rel]/@rel", "//a[@rel]/@href"
    first, leads = listed("")
    second, back = listed(leads["next"])
    assert (first + second, list(leads), list(back)) == (ids, ["next"], ["prev"])
    assert listed(back["prev"])[0] == first
    assert (listed("?status=failed")[0], listed("?kind=task")[0], listed("?chat=x")[0]) == ([ids[5]], [], [])
    assert "No runs yet" in pages(api.colleague()).get("/runs").text
