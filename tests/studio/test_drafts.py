import threading

from loops.models import ProfileVersion
from tests.live import until
from tests.stand_ins.model import calls, finalizes
from tests.studio.bench import MEND


def setting(field, value):
    return calls("profile_set", field=field, value=value)


def profile(api, **settings):
    return api.post("/profiles", name="Deploys", **{"system_prompt": "Be brief. Be kind."} | settings)["id"]


def test_values_are_accepted_as_small_models_write_them(bench, api):
    _, cheap = api.connect()
    name = next(each["name"] for each in api.items("/connections") if each["id"] == cheap)
    draft = bench.draft(profile(api))
    draft.ask(
        setting("max_rounds", " 5")
        + setting("chat_search", "False")
        + setting("output", "Capsule")
        + setting("connection", name.upper())
        + setting("capsule_inject.depth", 2.0)
        + calls("prompt_replace", old="", new="最后调用 finalize。")
    )
    assert draft.changes() == {
        "max_rounds": 5,
        "tools.chat.search": False,
        "output": "capsule",
        "connection": cheap,
        "capsule_inject.depth": 2,
        "system_prompt": "Be brief. Be kind.\n\n最后调用 finalize。",
    }


def test_doubtful_or_forbidden_patches_go_back_as_errors(bench, api):
    _, foreign = api.stranger().connect()
    draft = bench.draft(profile(api))
    run = draft.ask(
        setting("max_rounds", True)
        + setting("max_rounds", "a few")
        + setting("connection", foreign)
        + setting("tools.chat.invent", True)
        + setting("tools.finalize", False)
        + setting("allowed", "ops.write")
        + calls("prompt_replace", old="Be ", new="Stay ")
    )
    codes = [event["code"] for event in api.events(run["id"], "tool_error")]
    assert codes == ["PATCH_REFUSED"] * 5 + ["FIELD_RESERVED", "TEXT_AMBIGUOUS"]
    assert draft.changes() == {}


def test_changes_are_dropped_kept_and_undone_and_apply_names_the_requests_that_stand(bench, api):
    draft = bench.draft(profile_id := profile(api))
    draft.ask(setting("max_rounds", 5), setting("output", "capsule"), text="Fewer rounds")
    draft.ask(text="Only a question")
    draft.ask(setting("max_rounds", 3), setting("tool_timeout_ms", 500), text="A mistake")
    draft.do("undo")
    assert draft.do("drop", field="max_rounds")["dropped"] == ["max_rounds"]
    assert draft.changes() == {"output": "capsule"}
    draft.do("keep", field="max_rounds")
    draft.do("drop", field="output")
    applied = draft.do("apply")
    assert (applied["version"], applied["max_rounds"], applied["output"]) == (2, 5, "reply")
    assert ProfileVersion.objects.get(profile_id=profile_id, number=2).description == "Fewer rounds"
    assert draft.refused("apply") == draft.refused("messages", text="More") == (409, "closed")


def test_a_conflict_is_merged_without_losing_either_side(bench, api):
    draft = bench.draft(profile_id := profile(api))
    draft.ask(setting("max_rounds", 5) + setting("output", "capsule"))
    api.patch(f"/profiles/{profile_id}", max_rounds=30, tool_timeout_ms=500)
    assert draft.refused("apply") == draft.refused("merge", version=1) == (409, "stale")
    merged = draft.do("merge", version=2, theirs=["max_rounds"])
    assert (merged["profile"]["max_rounds"], merged["dropped"]) == (30, ["max_rounds"])
    draft.do("keep", field="max_rounds")
    applied = draft.do("apply")
    assert (applied["max_rounds"], applied["output"], applied["tool_timeout_ms"]) == (5, "capsule", 500)


def test_a_change_that_can_cost_more_is_marked(bench, api):
    _, dear = api.connect(input_price=900, output_price=900)
    draft = bench.draft(profile(api))
    draft.ask(setting("max_rounds", 40) + setting("wall_clock_budget_ms", 9000) + setting("connection", dear))
    assert {each["field"] for each in draft.read()["changes"] if each["costs_more"]} == {"max_rounds", "connection"}


def test_a_draft_of_nothing_makes_a_new_profile(bench, api):
    draft = bench.draft()
    draft.set("system_prompt", "Watch the queue.")
    made = draft.do("apply", name="Queue watcher")
    assert (made["name"], made["version"], made["system_prompt"]) == ("Queue watcher", 1, "Watch the queue.")


def test_a_patch_shows_at_once_and_outlasts_a_restart_in_the_middle_of_its_turn(bench, api, server):
    draft = bench.draft(profile(api))
    bench.model.add(setting("max_rounds", 5), finalizes().after(threading.Event()))
    run = draft.do("messages", text="Five rounds")["run"]
    until(draft.changes)
    assert draft.refused("apply") == (409, "busy")
    server.stop_engine()
    server.start_engine()
    assert (api.wait(run)["reason"], draft.do("apply")["max_rounds"]) == ("interrupted", 5)


def test_the_agent_reads_only_runs_that_the_author_may_read(bench, api):
    chat, failed = bench.failing()
    colleague = api.colleague()
    private = colleague.post("/chats", profile=chat.profile)["id"]
    hidden = colleague.wait(colleague.post(f"/chats/{private}/messages", text="My secret")["run"])
    draft = bench.draft(run=failed["id"])
    run = draft.ask(calls("runs_list"), calls("run_read", run=hidden["id"]), calls("run_read", run=failed["id"]), MEND)
    listed, read, *_ = (event["result"].get("data") for event in api.events(run["id"], "tool_result"))
    assert [each["run"] for each in listed] == [failed["id"]]
    assert [event["code"] for event in api.events(run["id"], "tool_error")] == ["RUN_NOT_FOUND"]
    assert read["trace"][-1] == "ended by max_rounds"
    assert colleague.request("GET", draft.path).status_code == 404
    assert colleague.request("GET", f"/runs/{run['id']}").status_code == 404


def test_a_long_trace_is_read_a_page_at_a_time(bench, api):
    chat = api.chat(then=calls("chat_search", query="x" * 3000), max_rounds=25)
    long = chat.ask()["id"]
    draft = bench.draft(chat.profile)
    draft.ask(calls("run_read", run=long))
    page = bench.model.requests[-1].results[0]
    assert len(page) < 7000
    assert "start=" in page
