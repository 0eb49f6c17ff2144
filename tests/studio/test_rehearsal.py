import threading

from django.apps import apps

from loops.models import Chat, Event, Run
from studio.models import Case, Draft
from studio.replays import likely_cost
from tests.live import until
from tests.stand_ins.model import calls, fails, finalizes
from tests.studio.bench import MEND


def sources(api, run):
    return [(each["name"], each.get("replayed")) for each in api.events(run["id"], "tool_result", "tool_error")]


def test_a_replay_sets_both_sides_beside_each_other(bench, api):
    chat, failed = bench.failing()
    bench.pin(failed, contains=["GREEN"], avoids=["chat_search"], calls=["finalize"], max_rounds=1, max_credits=1)
    draft = bench.draft(chat.profile)
    draft.ask(MEND)
    assert draft.read()["replay_credits"] == 4
    table = draft.replay()
    current, proposed = (table["rows"][0][side] for side in ("current", "proposed"))
    assert (current["run"]["reason"], current["passed"]) == ("max_rounds", False)
    assert [check["met"] for check in current["checks"]] == [False] * 6
    assert [check["met"] for check in proposed["checks"]] == [True] * 6
    assert table["passes"]


def test_a_replay_sees_what_the_run_saw_even_after_its_trace_is_gone(bench, api, web):
    status, other = web.page("It was red."), web.page("Another page.")
    chat = api.chat(calls("note_add", text="old note"), finalizes("Noted."))
    chat.ask("The password is heron.")
    api.post(f"{chat.path}/memory", title="Old fact", text="kept")
    chat.model.add(calls("search_visit", url=status.url), calls("note_add", text="new note"), finalizes("Red."))
    run = chat.ask("Look at the page.")
    first_request = chat.model.requests[2]
    bench.pin(run)
    Event.objects.filter(run=run["id"]).delete()
    status.body = "Now it is green."
    api.post(f"{chat.path}/memory", title="New fact", text="later")
    api.ok("DELETE", f"{chat.path}/messages/0")

    chat.model.add(
        calls("search_visit", url=status.url),
        calls("search_visit", url=other.url),
        calls("chat_search", query="heron"),
        calls("memory_list_recent"),
        finalizes(),
    )
    replayed = bench.draft(chat.profile).replay()["rows"][0]["proposed"]["run"]
    assert chat.model.requests[5].messages == first_request.messages
    recorded, live, searched, memory = chat.model.requests[-1].results
    assert "It was red." in recorded and len(status.requests) == 1
    assert "Another page." in live and "heron" in searched
    assert "Old fact" in memory and "New fact" not in memory
    assert [source for _, source in sources(api, replayed)] == ["recorded", "live", "live", "live", "live"]


def everything():
    return {model._meta.label: list(model.objects.order_by("pk").values()) for model in apps.get_models(True)}


def test_trials_and_replays_write_only_their_own_records_and_reach_nobody(bench, api, web):
    hook, service = web.page({}), web.page({})
    api.post("/notifiers", name="pager", url=hook.url.replace("http://", "json://"))
    api.post("/http-services", name="ops", url=service.url, methods=["GET", "POST"])
    chat = api.chat(calls("schedule_wakeup", delay_seconds=3600) + finalizes("All quiet."))
    task = chat.loop("watch the deploy --notify pager")
    bench.pin(api.turn(task))
    draft = bench.draft(chat.profile)
    draft.set("tools.ops.write", True)
    assert [each["acts"] for each in draft.read()["changes"]] == [True]
    meddling = (
        calls("note_add", text="a note")
        + calls("schedule_wakeup", delay_seconds=60)
        + calls("loop_stop", reason="enough")
        + calls("notify", text="Wake up!")
        + calls("ops_write", method="POST", path="/restart")
        + finalizes("Meddled.")
    )
    chat.model.add(meddling, meddling, meddling)
    before = everything()

    trial = draft.trial(chat=chat.id, prompt="Restart it.")
    replayed = draft.replay()["rows"][0]["proposed"]["run"]

    after = everything()
    own = {"loops.Run", "loops.Event", "loops.Charge", "studio.Trial", "studio.Replay", "studio.Result"}
    assert {table for table in after if after[table] != before[table]} == own | {"loops.DailyUsage", "loops.TaskUsage"}
    assert all(row in after[table] for table in own for row in before[table])
    assert web.requests == []
    assert (trial["reply"], replayed["reply"]) == ("Meddled.", "Meddled.")
    assert {("note_add", "live"), ("loop_stop", "live"), ("ops_write", "blocked")} <= {*sources(api, trial)}
    assert {("notify", "blocked"), ("ops_write", "blocked")} <= {*sources(api, replayed)}


def test_a_trial_of_a_capsule_profile_also_writes_the_reply(bench, api):
    chat = api.chat(finalizes("A brief."), output="capsule")
    trial = bench.draft(chat.profile).trial(prompt="Where is the heron?")
    assert (trial["capsule"], trial["reply"]) == ("A brief.", "A plain reply.")
    assert "Where is the heron?" in bench.model.plain_requests[0].text


def test_a_trials_prompt_activates_lore(bench, api):
    book = {"entries": {"0": {"uid": 0, "key": ["heron"], "content": "The heron guards the weir."}}}
    chat = api.chat(finalizes())
    api.patch(chat.path, lorebooks=[api.ok("POST", "/imports?name=river.json", json=book).json()["id"]])
    bench.draft(chat.profile).trial(chat=chat.id, prompt="Where is the heron?")
    assert "guards the weir" in chat.model.requests[0].system


def test_a_trial_with_no_prompt_answers_the_last_message_anew(bench, api):
    chat = api.chat(finalizes("First answer."), finalizes("Second answer."))
    chat.ask("The question")
    draft = bench.draft(chat.profile)
    assert draft.trial(chat=chat.id)["reply"] == "Second answer."
    assert chat.model.requests[1].text.count("The question") == 1
    assert "First answer." not in chat.model.requests[1].text
    assert draft.refused("trials") == (422, "no_prompt")


def test_a_case_is_for_its_chats_readers_and_goes_with_the_chat(bench, api):
    chat, failed = bench.failing()
    case, colleague = bench.pin(failed), api.colleague()
    assert bench.pin(failed)["id"] == case["id"]
    assert colleague.items("/studio/cases", profile=chat.profile) == []
    assert colleague.request("DELETE", f"/studio/cases/{case['id']}").status_code == 404
    api.patch(chat.path, shared=True)
    assert len(colleague.items("/studio/cases", profile=chat.profile)) == 1
    assert api.request("PATCH", f"/studio/cases/{case['id']}", json={"avoids": ["chat_serch"]}).status_code == 422
    draft = bench.draft(chat.profile)
    draft.replay()
    draft.trial(chat=chat.id)
    Chat.objects.filter(pk=chat.id).delete()
    assert not Case.objects.exists() and not Run.objects.exists()


def test_a_chat_that_is_made_private_again_takes_its_colleagues_trials_and_replays_with_it(bench, api):
    chat, failed = bench.failing()
    bench.pin(failed)
    api.patch(chat.path, shared=True)
    own = bench.draft(chat.profile).trial(chat=chat.id)
    bench.api = colleague = api.colleague()
    draft, gate = bench.draft(chat.profile), threading.Event()
    draft.replay()
    chat.model.add(finalizes().after(gate))
    running = draft.do("trials", chat=chat.id)["run"]
    until(lambda: len(chat.model.requests) == 7)
    api.patch(chat.path, shared=False)
    gate.set()
    until(lambda: not Run.objects.filter(pk=running).exists())
    assert colleague.items("/runs") == []
    assert api.get(f"/runs/{own['id']}")


def test_the_likely_cost_follows_a_round_limit_that_the_original_run_used_up(bench):
    chat, failed = bench.failing()
    bench.pin(failed)
    draft = bench.draft(chat.profile)
    draft.set("max_rounds", 5)
    likely, row = draft.read()["replay_credits"], draft.replay()["rows"][0]
    assert likely == row["current"]["run"]["credits"] + row["proposed"]["run"]["credits"] == 7


def test_an_api_call_is_replayed_with_its_callers_prompt_and_stays_the_callers(bench, api, server):
    chat = api.chat(then=finalizes("A brief."), output="capsule")
    api.patch(chat.path, shared=True)
    name = api.get(f"/profiles/{chat.profile}")["name"]
    messages = [{"role": "system", "content": "You are a pirate."}, *[{"role": "user", "content": "Ahoy?"}] * 30]
    body, headers = {"model": f"{name}@{chat.id}", "messages": messages}, {"Authorization": f"Bearer {api.token}"}
    server.http.post("/v1/chat/completions", json=body, headers=headers).raise_for_status()
    bench.pin(api.items("/runs")[0])
    assert bench.draft(chat.profile).replay()["passes"]
    original, replayed = bench.model.plain_requests
    assert replayed.messages == original.messages
    assert api.colleague().items("/studio/cases", profile=chat.profile) == []


def test_a_run_that_was_stopped_or_that_its_provider_failed_passes_nothing(bench, api):
    chat = api.chat(finalizes(), fails(401), finalizes().after(threading.Event()))
    bench.pin(chat.ask(), completes=False, max_rounds=5)
    draft = bench.draft(chat.profile)
    refused = draft.replay()
    replay = draft.do("replays")
    until(lambda: len(chat.model.requests) == 3)
    assert draft.refused("replays") == (409, "busy")
    draft.do("stop")
    for table, status in ((refused, "failed"), (draft.table(replay["id"]), "cancelled")):
        side = table["rows"][0]["proposed"]
        assert (side["run"]["status"], side["passed"], table["passes"]) == (status, None, False)


def test_a_replay_is_refused_at_the_daily_limit(bench, api):
    chat, failed = bench.failing()
    bench.pin(failed)
    api.patch("/team", daily_credit_limit=1)
    assert bench.draft(chat.profile).refused("replays") == (409, "daily_limit")


def test_a_trials_prompt_is_the_newest_floor_for_the_chat_tools(bench, api):
    chat = api.chat(finalizes(), calls("chat_read_range", start=-1, end=-1), finalizes())
    chat.ask()
    bench.draft(chat.profile).trial(chat=chat.id, prompt="Where is the heron?")
    assert "heron" in chat.model.requests[-1].results[0]


def test_a_replays_likely_cost_prices_the_main_reply_at_its_own_connection(bench, api):
    chat = api.chat(then=finalizes(), output="capsule", connection={"input_price": 0, "output_price": 0})
    bench.pin(run := chat.ask())
    draft = Draft.objects.get(pk=bench.draft(chat.profile).id)
    assert likely_cost(draft, Case.objects.all()) == run["credits"] * 10**6 > 0


def test_an_api_call_that_named_no_chat_is_replayed_without_the_teams_lore(bench, api, server):
    book = {"entries": {"0": {"uid": 0, "key": [], "constant": True, "content": "The heron guards the weir."}}}
    api.patch(f"/lorebooks/{api.ok('POST', '/imports?name=river.json', json=book).json()['id']}", everywhere=True)
    profile = api.chat(then=finalizes("A brief."), output="capsule").profile
    body = {"model": api.get(f"/profiles/{profile}")["name"], "messages": [{"role": "user", "content": "Ahoy?"}]}
    server.http.post("/v1/chat/completions", json=body, headers={"Authorization": f"Bearer {api.token}"})
    bench.pin(api.items("/runs")[0])
    bench.draft(profile).replay()
    original, replayed = bench.model.plain_requests
    assert replayed.messages == original.messages
