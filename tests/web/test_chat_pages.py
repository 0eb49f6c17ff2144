import threading

from loops.chat.chats import ChatFields
from loops.models import Chat, Message, SavedPrompt
from loops.web.chat.forms import ChatForm
from tests.live import until
from tests.stand_ins.model import call_piece, fails, finalizes, frames, says
from tests.web.watching import close_code, heard, parsed, watching, words


def shown(tree):
    return " ".join(f"{each.get('id')}:{each.get('data-mark')}" for each in tree.cssselect("[data-mark]"))


def at(chat, floor):
    return f"{chat.path}/messages/{Message.objects.get(chat=chat.id, floor=floor).pk}"


def test_a_new_chat_teaches_points_to_a_model_and_holds_the_given_text_once(api, pages):
    client = pages(api)
    SavedPrompt.objects.create(team=api.actor.team, name="triage", text="Sort the bugs.")
    page = parsed(answer := client.post("/chats/new", data={"text": "/loop 1m hello"}, follow_redirects=True))
    assert words(page, "#box") == ["/loop 1m hello"]
    assert page.cssselect("main a[href='/welcome']") and page.cssselect("[data-fill][value^='/loop']")
    assert {"/loop", "/triage", "--max-turns"} <= set(page.xpath("//li/@data-value"))
    assert words(parsed(client.get(answer.url)), "#box") == [""]
    assert client.post("/chats/new", data={"profile": "x"}).status_code == 422


def test_a_long_chat_loads_by_pages(api, pages):
    chat, client = api.chat(), pages(api)
    Message.objects.bulk_create(Message(chat_id=chat.id, floor=n, role="user", text=f"m{n}") for n in range(70))
    Chat.objects.filter(pk=chat.id).update(length=70)
    page = parsed(client.get(chat.path))
    texts = words(page, ".message .prose")
    client.post(f"{at(chat, 0)}/delete")
    while more := page.cssselect("#earlier"):
        page = parsed(client.get(more[0].get("hx-get")))
        assert len(page.cssselect(".message")) <= 30
        texts = words(page, ".message .prose") + texts
    assert texts == [f"m{n}" for n in range(1, 70)]


def test_another_reader_is_sent_only_what_changed(api, pages):
    chat = api.chat(finalizes("First."), finalizes("Second."))
    chat.ask("One?")
    api.patch(chat.path, shared=True)
    client, reader = pages(api), pages(api.colleague("viewer"))
    page = parsed(reader.get(chat.path))
    chat.ask("Two?")
    with watching(reader, f"/ws{chat.path}", shown=shown(page)) as socket:
        assert words(heard(socket, "Second."), "[hx-swap-oob^=afterend] .prose") == ["Two?", "Second."]
        client.post(f"{at(chat, 0)}/edit", data={"text": "Uno?"})
        assert words(heard(socket, "Uno?"), ".message .prose") == ["Uno?"]
        last = at(chat, 3)
        client.post(f"{last}/delete")
        assert heard(socket, "hidden></div>").cssselect(f"#message-{last.rpartition('/')[2]}[hidden]")
        client.post(f"{chat.path}/share")
        chat.send("Private again.")
        assert close_code(socket) == 4403


def test_the_answer_streams_in_while_the_next_message_waits(api, pages):
    go = threading.Event()
    chat = api.chat(frames(go, call_piece("finalize", '{"capsule_text": "Half **way**', id="a", index=0), 30))
    client = pages(api)
    with watching(client, f"/ws{chat.path}") as socket:
        run = chat.send("One?")["run"]
        heard(socket, "Thinking")
        go.set()
        assert words(heard(socket, "Half"), "#draft strong") == ["way"]
        chat.send("Two?")
        update = heard(socket, "Queued")
        assert words(update, ".queued .prose") == ["Two?"]
        client.post(f"/runs/{run}/stop")
        heard(socket, "done")
    assert (api.wait(run)["status"], chat.texts()) == ("cancelled", ["One?", "Two?", "done"])


def test_replies_can_be_swiped_and_impersonation_is_offered_for_the_box(api, pages):
    chat, client = api.chat(finalizes("A."), finalizes("B."), finalizes("My <turn>.")), pages(api)
    chat.ask()
    client.post(f"{chat.path}/generate", data={"type": "swipe"})
    until(lambda: chat.texts("assistant") == ["B."])
    back = parsed(client.post(f"{at(chat, 1)}/swipes/0"))
    assert (words(back, ".prose"), words(back, ".swipes")) == (["A."], ["1 / 2"])
    waiting = parsed(client.post(f"{chat.path}/generate", data={"type": "impersonate"}))
    assert words(parsed(client.get(waiting.xpath("//@hx-get")[0])), "[data-suggestion]") == ["My <turn>."]
    assert client.post(f"{chat.path}/generate", data={"type": "other"}).status_code == 422
    assert client.post(f"{at(chat, 1)}/edit", data={"text": " "}).status_code == 422
    assert chat.texts() == ["Go on.", "A."]


def test_fallbacks_and_failures_are_marked(api, pages):
    chat = api.chat(says("Half an answer."), fails(401, "Incorrect API key."), max_rounds=1)
    chat.ask()
    chat.ask()
    page = parsed(pages(api).get(chat.path))
    assert "round limit before it finished. This reply is a fallback" in words(page, ".message.assistant")[0]
    assert all(each in words(page, ".message.failed")[0] for each in ("Incorrect API key", "Try again"))


def test_the_preview_tells_the_plan_or_marks_the_wrong_word(api, pages):
    chat, client = api.chat(), pages(api)
    chat.ask()

    def preview(text):
        return parsed(client.post(f"{chat.path}/preview", data={"text": text}))

    told = words(preview("/loop 7m check it --max-turns 3 --max-credits 2.5"))[0]
    expected = "Every 6 minutes", "3 turns", "2.5 credits", "credits a day", "Runs: now", "Expires", "7m"
    assert [each for each in expected if each not in told] == []
    assert len(words(preview("/loop 5m check it --max-turns 3"), "time")) == 2  # after the run that starts now
    wrong = preview("/loop 5m check <it> --max-turn 3")
    assert words(wrong, "mark")[0].startswith("--max-turn")
    assert words(wrong, "[data-fill]") == ["/loop 5m check <it> --max-turns 3"]
    assert (words(preview("hello")), api.items("/tasks")) == ([""], [])


def test_a_loop_in_a_private_chat_with_messages_asks_first(api, pages):
    chat, client = api.chat(), pages(api)
    chat.ask("A secret.")

    def send(**more):
        return client.post(f"{chat.path}/send", data={"text": "/loop 1h check it", **more})

    assert (send().status_code, api.items("/tasks")) == (409, [])
    moved = api.get(send(where="new").headers["location"])
    assert (moved["profile"], moved["shared"], api.get(chat.path)["shared"]) == (chat.profile, True, False)
    assert send(where="here").status_code == 200
    assert "check it" in words(parsed(pages(api.colleague()).get(chat.path)), ".chat-tasks")[0]


def test_settings_cover_every_field_and_keep_what_was_typed(api, pages):
    assert ChatForm.base_fields.keys() == ChatFields.model_fields.keys()
    chat, client = api.chat(), pages(api)
    form = parsed(client.get(f"{chat.path}/settings")).cssselect("main form")[0]
    data = dict(form.form_values()) | {"title": "Harbour", "persona": "A pilot."}
    refused = client.post(f"{chat.path}/settings", data=data | {"extract_every": "5000"})
    assert (refused.status_code, words(parsed(refused), "[name=persona]")) == (422, ["A pilot."])
    assert words(parsed(refused), ".field-error") == ["Use 1000 or less."]
    before = api.get(chat.path)
    client.post(f"{chat.path}/settings", data=data)
    assert api.get(chat.path) == before | {"title": "Harbour", "persona": "A pilot."}


def test_chats_are_searched_closed_and_deleted(api, pages):
    harbour, other, client = api.chat(), api.chat(), pages(api)
    harbour.ask("The old harbour")
    other.ask("A forest")
    assert words(parsed(client.get("/chats?q=HARBOUR")), ".chats strong") == ["The old harbour"]
    assert "Closed" in client.post(f"{harbour.path}/close").text
    client.post(f"{harbour.path}/delete")
    assert words(parsed(client.get("/chats")), ".chats strong") == ["A forest"]
    assert words(parsed(pages(api.colleague()).get("/chats")), ".chats strong") == []


def test_a_viewer_reads_and_is_offered_nothing_else(api, pages):
    chat, viewer = api.chat(), pages(api.colleague("viewer"))
    run = chat.ask()["id"]
    assert viewer.get(chat.path).status_code == 404
    api.patch(chat.path, shared=True)
    page = parsed(viewer.get(chat.path))
    assert words(page, ".message .prose") == ["Go on.", "done"]
    assert not page.cssselect("[hx-post], textarea") and "/studio/" not in viewer.get(f"/runs/{run}").text
    paths = [f"{chat.path}/{each}" for each in ("send", "preview", "generate", "settings", "share", "close", "delete")]
    paths += [f"{at(chat, 1)}/{each}" for each in ("edit", "delete", "swipes/0")] + [f"/runs/{run}/stop", "/chats/new"]
    assert {viewer.post(path, data={"text": "x"}).status_code for path in paths} == {403}


def test_trying_again_is_not_offered_when_it_would_replace_an_earlier_reply(api, pages):
    chat, client = api.chat(finalizes("Kept."), fails(400)), pages(api)
    chat.ask()
    chat.ask()
    assert "Try again" in words(parsed(client.get(chat.path)), "#messages")[0]
    api.ok("DELETE", f"{chat.path}/messages/2")
    assert "Try again" not in words(parsed(client.get(chat.path)), "#messages")[0]
