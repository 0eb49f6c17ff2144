import json

from loops.chat.scene import Scene
from loops.memory import remembering
from tests.stand_ins.model import calls, finalizes


def use(chat, *steps, text="Next?"):
    """The result of each call: its data, or its error's code."""
    chat.model.add(sum(steps[1:], steps[0]), finalizes())
    chat.ask(text)
    return [each.get("code") or each.get("data") for each in map(json.loads, chat.model.requests[-1].results)]


def titles(result):
    return [each["title"] for each in result.get("nodes", result.get("entries"))]


def remember(chat, title, text="", **more):
    return chat.api.post(f"{chat.path}/memory", title=title, text=text, **more)["id"]


def test_lore_search_finds_what_is_enabled_and_not_active(story, book):
    book({"key": ["Elsewhere"], "content": "Salt of another book."})
    lore = book(
        {"key": ["Harbour"], "content": "The salt docks.", "preventRecursion": True},
        {"key": ["Mine"], "content": "far " * 300 + "{{char}} digs ＳＡＬＴ and 岩盐."},
        {"key": ["Salt"], "content": "White grains."},
        {"key": ["Off"], "content": "Salt, disabled.", "disable": True},
    )
    searches = (calls("lorebook_search", query=query) for query in ("salt", "盐", " "))
    salt, han, blank = use(story(fields={"lorebooks": [lore]}), *searches, text="To the harbour.")
    assert (titles(salt), salt["excluded_active_count"]) == (["Salt", "Mine"], 1)
    assert han["entries"][0]["preview"].endswith("Mira digs ＳＡＬＴ and 岩盐.")
    assert blank == "LOREBOOK_QUERY_EMPTY"


def test_lore_get_takes_a_key_or_title_and_prefers_the_exact_one(story, book):
    first = book({"key": ["well"], "content": "adverb"}, {"key": ["Well"], "comment": "The Well", "content": "water"})
    second = book({"key": ["Well"], "content": "oil"}, {"key": ["Off"], "content": "x", "disable": True}, name="Second")
    asked = [("Well", ""), ("the well", ""), ("Well", "second"), ("Off", ""), ("Wel", ""), ("", "")]
    chat = story(fields={"lorebooks": [first, second]})
    results = use(chat, *(calls("lorebook_get", entry_key=key, book=name) for key, name in asked))
    assert [each["content"] for each in results[:3]] == ["water", "water", "oil"]
    assert results[3:] == ["LOREBOOK_NOT_FOUND", "LOREBOOK_NOT_FOUND", "LOREBOOK_KEY_EMPTY"]


def test_memory_tools_leave_out_what_is_injected_or_archived_and_get_does_not(api):
    chat = api.chat()
    well = remember(chat, "Well", "Silver lies in it.")
    oath = remember(chat, "Oath", "Sworn by silver.", links=[well], pinned=True)
    remember(chat, "Lighthouse", "A silver lamp.")
    remember(chat, "Coin", "Old silver.", archived=True)
    remember(chat, "Silver", "A metal.")
    foreign = remember(api.chat(), "Elsewhere")
    gets = (calls("memory_get", node_id=each) for each in (well, foreign, "n_1", ""))
    search, recent, node, *errors = use(
        chat, calls("memory_search", query="silver"), calls("memory_list_recent"), *gets, text="To the lighthouse."
    )
    assert "Sworn by silver.\n- Lighthouse: A silver lamp." in chat.model.requests[0].system
    assert titles(search) == titles(recent) == ["Silver", "Well"]
    assert (node["node"]["text"], node["neighbors"]) == ("Silver lies in it.", [{"id": oath, "edgeType": "related"}])
    assert errors == ["MEMORY_NOT_FOUND", "MEMORY_NOT_FOUND", "MEMORY_ID_EMPTY"]


def test_a_search_sees_every_edit_and_deletion_since_the_last(api):
    chat, search = api.chat(), calls("memory_search", query="amber")
    ring, cup = remember(chat, "Ring", "Of amber."), remember(chat, "Cup", "Of tin.")
    assert titles(use(chat, search)[0]) == ["Ring"]
    api.patch(f"{chat.path}/memory/{cup}", text="Of amber too.")
    api.ok("DELETE", f"{chat.path}/memory/{ring}")
    remember(chat, "Amber")
    assert titles(use(chat, search)[0]) == ["Amber", "Cup"]


def test_many_pinned_nodes_keep_to_the_budget_and_leave_room_for_a_recalled_one(api):
    chat = api.chat()
    remember(chat, "Lighthouse", "It burns whale oil. " * 20)
    for number in range(8):
        remember(chat, f"Event {number}", "word " * 400, pinned=True)
    (started,) = api.events(chat.ask("To the lighthouse.")["id"], "run_started")
    assert [each["title"] for each in started["memory"]] == ["Lighthouse", "Event 4", "Event 5", "Event 6", "Event 7"]


def test_a_replayed_scene_does_not_see_later_nodes(api):
    chat = api.chat()
    remember(chat, "Ring", "Of amber.")
    run = chat.ask()
    remember(chat, "Bead", "Of amber.")
    scene = Scene.from_trace(api.events(run["id"], "run_started")[0])
    scene.as_of = run["started_at"]
    assert [node.title for node in remembering.search(scene, "amber", 5)] == ["Ring"]


def test_memory_add_is_opt_in_links_by_title_or_id_and_adds_nothing_twice(api):
    assert use(api.chat(), calls("memory_add", title="A", text="b")) == ["NOT_IMPLEMENTED"]
    chat = api.chat(tools={"memory": {"add": True}})
    well = remember(chat, "Well", "Dry.")
    oath = calls("memory_add", title="Oath", text="Sworn.", links=[well, "Mira", "Nobody"])
    others = (("Mira", "She rows."), ("Well", "Dry."), ("Blank", " "), ("Long", "x" * 2001))
    results = use(chat, oath, *(calls("memory_add", title=title, text=text) for title, text in others))
    assert results[3:] == ["MEMORY_EMPTY", "MEMORY_TOO_LONG"]
    mira, sworn, _well = api.items(f"{chat.path}/memory")
    assert (sworn["links"], sworn["floor"]) == ([well, mira["id"]], 1)


def test_recall_follows_edits_archiving_and_deletion(api):
    chat = api.chat()
    renamed, archived, deleted = (remember(chat, title) for title in ("Lighthouse", "Harbour", "Crypt"))

    def recalled(text):
        return [each["title"] for each in api.events(chat.ask(text)["id"], "run_started")[0]["memory"]]

    assert recalled("Lighthouse, harbour, crypt, beacon.") == ["Lighthouse", "Harbour", "Crypt"]
    api.patch(f"{chat.path}/memory/{renamed}", title="Beacon")
    api.patch(f"{chat.path}/memory/{archived}", archived=True)
    api.ok("DELETE", f"{chat.path}/memory/{deleted}")
    assert recalled("Lighthouse, harbour, crypt.") == []
    assert recalled("The beacon.") == ["Beacon"]
