from loops.models import Chat as ChatRow
from loops.models import Lorebook, Preset
from loops.text import estimate_tokens
from tests.formats.files import jsonl
from tests.live import Chat
from tests.stand_ins.model import fails, finalizes


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def fired(api, run):
    return [(each["title"], each["reason"]) for each in api.events(run["id"], "run_started")[0]["lore"]]


def preset(api, **fields):
    return Preset.objects.create(team=api.actor.team, name="Preset", **fields).pk


def test_a_chat_opens_with_the_greeting_and_its_alternates_as_swipes(story):
    chat = story(first_mes="Hello, {{user}}.", alternate_greetings=["{{char}} nods."])
    (message,) = ChatRow.objects.get(pk=chat.id).messages.all()
    assert (message.speaker, [each["text"] for each in message.swipes]) == ("Mira", ["Hello, Ann.", "Mira nods."])
    assert chat.texts() == ["Hello, Ann."]


def test_the_main_reply_has_every_part_in_its_place(api, story, book):
    places = {"BEFORE": 0, "AFTER": 1, "TOP": 2, "BOTTOM": 3, "DEEP": 4, "EXAMPLES": 5}
    lore = book(
        *({"key": ["ferry"], "content": text, "position": at, "depth": 2} for text, at in places.items()),
        {"key": ["ferry"], "content": "the outlet's fog", "position": 7, "outletName": "weather"},
        {"key": ["desert"], "content": "UNCALLED"},
    )
    fields = {"lorebooks": [lore], "persona": "{{user}} sells maps.", "authors_note": "NOTE", "authors_note_depth": 1}
    chat = story(
        finalizes("CAPSULE"),
        fields=fields | {"reply_preset": preset(api, opening="OPEN for {{char}}.", closing="CLOSE")},
        description="{{char}} rows in {{outlet::weather}}.",
        system_prompt="CARD {{original}}",
        post_history_instructions="{{original}} LAST",
        mes_example="<START>\n{{char}}: Mind the oars.",
        creator_notes="PRIVATE",
        first_mes="Aboard?",
    )
    api.post(f"{chat.path}/memory", title="Debt", text="Two coins.", pinned=True)
    chat.ask("Is this the ferry?")
    prompt, *rest = chat.model.plain_requests[0].texts()
    assert rest == ["DEEP", "Aboard?", "TOP\nNOTE\nBOTTOM", "Is this the ferry?", "CAPSULE", "CLOSE LAST"]
    assert prompt.startswith("CARD OPEN for Mira.")
    parts = "BEFORE", "Mira rows in the outlet's fog.", "AFTER", "Ann sells maps.", "EXAMPLES", "Mira: Mind the oars."
    assert in_order(prompt, *parts, "Debt: Two coins.")
    assert "UNCALLED" not in prompt
    assert "PRIVATE" not in prompt


def test_a_briefing_agent_is_told_what_is_active_and_a_replying_one_gets_it_whole(story, book):
    lore = {"lorebooks": [book({"key": ["ferry"], "comment": "The ferry", "content": "Old. " * 60 + "It leaks."})]}
    briefing = story(fields=lore, settings={"system_prompt": "Brief {{char}}."})
    replying = story(fields=lore, settings={"output": "reply"}, description="She rows.")
    for chat in (briefing, replying):
        chat.ask("The ferry!")
    assert in_order(briefing.model.requests[0].system, "Brief Mira.", "The ferry: Old.")
    assert "It leaks." not in briefing.model.requests[0].system
    assert in_order(replying.model.requests[0].system, "It leaks.", "She rows.")


def test_history_fits_the_budget_names_a_group_and_leaves_out_hidden_floors_and_notices(api, bring):
    lines = [{"name": "AB"[number % 2], "is_user": False, "mes": f"line {number} " + "x" * 20} for number in range(600)]
    lines.append({"name": "A", "is_user": False, "is_system": True, "mes": "HIDDEN"})
    plain = api.chat(fails(400, "NOTICE"), output="capsule")
    chat = Chat(api, bring(jsonl(*lines)))
    api.patch(chat.path, profile=plain.profile, reply_preset=preset(api, context_tokens=4000))
    chat.ask("First try.")
    chat.ask("Second try.")
    texts = plain.model.plain_requests[0].texts()
    assert "NOTICE" in api.get(f"{chat.path}/messages", offset=602)["items"][0]["text"]
    assert texts[-4:] == ["B: line 599 " + "x" * 20, "First try.", "Second try.", "done"]
    assert len(texts) > 250
    assert sum(map(estimate_tokens, texts)) < 4000


def test_books_of_the_chat_the_character_and_the_team_get_the_budget_in_that_order(api, story, book):
    def entry(title):
        return {"key": ["salt"], "comment": title, "content": "word " * 80}

    Lorebook.objects.filter(pk=book(entry("team"))).update(everywhere=True)
    fields = {"lorebooks": [book(entry("chat"))], "reply_preset": preset(api, context_tokens=1000)}
    chat = story(fields=fields, character_book={"entries": [entry("character")]})
    assert {title for title, _reason in fired(api, chat.ask("Salt."))} == {"chat", "character"}
    api.patch(chat.path, reply_preset=None)
    assert len(fired(api, chat.ask("Salt."))) == 3


def test_a_changed_book_is_prepared_again(api, story, book):
    lore = Lorebook.objects.get(pk=book({"key": ["salt"], "content": "old"}))
    chat = story(fields={"lorebooks": [lore.pk]})
    chat.ask("Salt.")
    lore.entries.update(data={"keys": ["salt"], "content": "rewritten"})
    Lorebook.objects.filter(pk=lore.pk).update(revision=lore.revision + 1)
    chat.ask("Salt.")
    assert "rewritten" in chat.model.plain_requests[1].system


def test_swipes_and_continues_do_not_use_up_a_timer(api, story, book):
    lore = book({"key": ["bell"], "comment": "Bell", "content": "It tolls.", "sticky": 3, "cooldown": 3})
    chat = story(fields={"lorebooks": [lore]})
    assert fired(api, chat.ask("The bell.")) == [("Bell", "key")]
    assert fired(api, chat.generate("swipe")) == [("Bell", "key")]
    assert fired(api, chat.ask("And?")) == [("Bell", "sticky")]
    assert fired(api, chat.generate("continue")) == [("Bell", "sticky")]
    assert fired(api, chat.generate("swipe")) == [("Bell", "sticky")]
    assert fired(api, chat.ask("The bell again.")) == []
    assert fired(api, chat.ask("The bell at last.")) == [("Bell", "key")]


def test_a_tasks_prompt_activates_lore(api, book):
    chat = api.chat()
    api.patch(chat.path, lorebooks=[book({"key": ["deploy"], "content": "Runbook: roll back first."})])
    api.turn(chat.loop("5m check the deploy"))
    assert "Runbook: roll back first." in chat.model.requests[0].system
