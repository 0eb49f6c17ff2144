import threading

import pytest

from loops.chat import floors
from loops.db import writing
from loops.models import Message
from tests.live import until
from tests.stand_ins.model import DONE, calls, delta, fails, finalizes, finish, frames, says

REMEMBERS = {"tools": {"memory": {"add": True}}}


def keeps(text):
    return calls("note_add", text=text) + calls("memory_add", title=text, text="A fact.") + finalizes(text)


def kept(chat):
    """The notes, which must be the memory's titles too."""
    titles = [node["title"] for node in chat.api.items(f"{chat.path}/memory")]
    assert sorted(titles) == sorted(chat.notes())
    return sorted(titles)


def choose(chat, floor, index):
    chat.api.patch(f"{chat.path}/messages/{floor}", swipe=index)


@pytest.mark.parametrize(
    ("kind", "last"), [("regenerate", "New."), ("swipe", "New."), ("continue", "Old. New."), ("impersonate", "Old.")]
)
def test_each_generation_type_changes_the_last_floor_its_own_way(api, kind, last):
    chat = api.chat(finalizes("Old."), finalizes("New."))
    chat.ask("Hello.")
    assert chat.generate(kind)["reply"] == "New."
    assert chat.texts() == ["Hello.", last]
    assert ("Old." in chat.model.requests[1].text) == (kind in ("continue", "impersonate"))


def test_a_failed_regeneration_leaves_the_old_reply_and_what_it_kept(api):
    chat = api.chat(keeps("old"), fails(400), **REMEMBERS)
    chat.ask()
    assert chat.generate("regenerate")["status"] == "failed"
    assert (chat.texts("assistant"), kept(chat)) == (["old"], ["old"])


def test_notes_and_memory_follow_swipes_regeneration_and_deletion(api):
    chat = api.chat(*map(keeps, ("first", "second", "swiped", "regenerated")), **REMEMBERS)
    chat.ask()
    chat.ask()
    chat.generate("swipe")
    assert "second" not in chat.model.requests[-1].text
    assert kept(chat) == ["first", "swiped"]
    choose(chat, 3, 0)
    assert kept(chat) == ["first", "second"]
    chat.generate("regenerate")
    assert kept(chat) == ["first", "regenerated"]
    api.ok("DELETE", f"{chat.path}/messages/1")
    assert kept(chat) == ["regenerated"]


def test_a_capsule_and_what_it_kept_are_reused_until_research_is_asked_for(api):
    chat = api.chat(keeps("one"), keeps("two"), output="capsule", **REMEMBERS)
    chat.ask()
    for kind in ("swipe", "continue", "regenerate"):
        assert (chat.generate(kind)["capsule"], kept(chat)) == ("one", ["one"])
    assert (len(chat.model.requests), len(chat.model.plain_requests)) == (1, 4)
    assert (chat.generate("swipe", research_again=True)["capsule"], kept(chat)) == ("two", ["two"])
    choose(chat, 1, 0)
    assert kept(chat) == ["one"]


@pytest.mark.parametrize("change", ["message", "profile"])
def test_a_changed_message_or_profile_is_researched_anew(api, change):
    chat = api.chat(finalizes("one"), finalizes("two"), output="capsule")
    chat.ask()
    if change == "message":
        api.patch(f"{chat.path}/messages/0", text="Something else.")
    else:
        api.patch(f"/profiles/{chat.profile}", max_rounds=3)
    assert chat.generate("swipe")["capsule"] == "two"


def test_with_the_loop_off_only_the_main_reply_is_written(api, story):
    chat = story(fields={"loop_enabled": False}, description="She rows.")
    chat.model.plain = says("Mind the oars.")
    assert chat.ask()["reply"] == "Mind the oars."
    assert (chat.model.requests, "She rows." in chat.model.plain_requests[0].system) == ([], True)


def test_a_reply_on_a_reused_fallback_or_cut_at_the_token_limit_stays_marked(api):
    chat = api.chat(says("Half a brief.") + calls("chat_search", query="a"), output="capsule", max_rounds=1)
    chat.ask()
    chat.model.plain = frames(delta(content="She opens the"), finish("length"), DONE)
    assert chat.generate("swipe")["capsule"] == "Half a brief."
    info = Message.objects.get(chat=chat.id, floor=1).info
    assert (info["fallback"], info["cut"]) == ("max_rounds", True)


def test_a_continuation_goes_to_the_alternative_that_it_was_written_for(api):
    go = threading.Event()
    chat = api.chat(finalizes("One."), finalizes("Two."), finalizes("More.").after(go))
    chat.ask()
    chat.generate("swipe")
    run = api.post(f"{chat.path}/generate", type="continue")["run"]
    until(lambda: len(chat.model.requests) == 3)
    choose(chat, 1, 0)
    go.set()
    api.wait(run)
    assert api.items(f"{chat.path}/messages")[1]["swipes"] == ["One.", "Two. More."]


def test_a_greeting_follows_the_users_name_until_it_is_edited(api, story):
    chat = story(first_mes="Hello, {{user}}.", alternate_greetings=["Go away, {{user}}."])
    choose(chat, 0, 1)
    api.patch(chat.path, user_name="Bea")
    assert chat.texts() == ["Go away, Bea."]
    api.patch(f"{chat.path}/messages/0", text="Mine now.")
    api.patch(chat.path, user_name="Cy")
    assert api.items(f"{chat.path}/messages")[0]["swipes"] == ["Hello, Bea.", "Mine now."]


def test_the_reply_gets_the_characters_note_and_no_hidden_message(api, story):
    note = {"prompt": "{{char}} whispers.", "depth": "1", "role": None}
    chat = story(fields={"loop_enabled": False}, first_mes="Secret.", extensions={"depth_prompt": note})
    chat.ask("First.")
    api.patch(f"{chat.path}/messages/0", hidden=True)
    chat.ask("Second.")
    texts = chat.model.plain_requests[1].texts()
    assert "Mira whispers." in texts[-2]
    assert (texts[1], texts[-1]) == ("First.", "Second.")


@pytest.mark.parametrize("kind", ["regenerate", "swipe", "continue"])
def test_a_tasks_report_is_not_rewritten_without_its_task(api, kind):
    chat = api.chat(finalizes("Green."))
    api.turn(chat.loop("1d check"))
    assert api.request("POST", f"{chat.path}/generate", json={"type": kind}).json()["error"]["code"] == "task_report"


def test_a_continuation_may_open_a_paragraph(api):
    chat = api.chat(then=finalizes(), output="capsule")
    chat.ask()
    chat.model.plain = says("\n\nThen night fell.")
    before = chat.texts()[-1]
    chat.generate("continue")
    assert chat.texts()[-1] == f"{before}\n\nThen night fell."


def test_a_new_reply_still_sees_the_narration_before_the_old_one(api):
    chat = api.chat(then=finalizes())
    chat.ask()
    with writing():
        floors.add(floors.locked(chat.id), "system", "Thunder rolls.", floor=1)
    chat.generate("swipe")
    assert "Thunder rolls." in chat.model.requests[1].text


def test_a_presets_macros_are_filled_in_for_the_agent(api):
    chat = api.chat(finalizes(), preset=api.post("/presets", name="Greeter", opening="Serve {{user}}.")["id"])
    chat.ask()
    assert chat.model.requests[0].system.startswith(f"Serve {api.actor.user.username}.")


def test_with_the_agent_off_the_trace_names_the_model_that_replied(api):
    chat, (model, connection) = api.chat(), api.connect()
    api.patch(f"/connections/{connection}", model="writer")
    api.patch(chat.path, loop_enabled=False, reply_connection=connection)
    (started,) = api.events(chat.ask()["id"], "run_started")
    assert (started["model"], len(model.plain_requests)) == ("writer", 1)


def test_a_report_that_came_while_a_regeneration_waited_is_not_replaced(api):
    slow = threading.Event()
    chat = api.chat(finalizes("Hello."), finalizes("Green.").after(slow))
    chat.ask()
    chat.loop("1d check")
    until(lambda: chat.model.requests[1:])
    run = api.post(f"{chat.path}/generate", type="regenerate")["run"]
    slow.set()
    assert (api.wait(run)["reason"], chat.texts("assistant")) == ("task_report", ["Hello.", "Green."])
