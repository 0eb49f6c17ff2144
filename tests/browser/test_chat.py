import socket
import threading

from playwright.sync_api import expect

from loops.models import Chat, Message
from tests.live import until
from tests.stand_ins.model import DONE, call_piece, calls, fails, finalizes, finish, frames

expect.set_options(timeout=10_000)  # a lost socket may wait 6 s before its next try
KEEP_SOCKETS = """window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(url, ...more) { super(window.cut ? `${url}/nowhere` : url, ...more); sockets.push(this); }
};"""


def send(page, text):
    page.fill("#box", text)
    page.press("#box", "Enter")


def test_an_answer_streams_in_survives_a_dropped_socket_and_can_be_stopped(api, signed_in, assert_accessible):
    begin, end = threading.Event(), threading.Event()
    opening = call_piece("finalize", '{"capsule_text": "The canary is', id="a", index=0)
    streamed = frames(begin, opening, end, call_piece(None, ' **green**."}', index=0), finish("tool_calls"), DONE)
    chat = api.chat(calls("note_add", text="seen"), streamed, finalizes().after(30), finalizes("Tell me more."))
    page = signed_in(api, allow=["/nowhere", r"^\[object Event\]$"])  # how Chromium and htmx log a failed socket
    page.add_init_script(KEEP_SOCKETS)
    page.goto(chat.path)
    send(page, "How is the canary?")
    until(lambda: chat.model.requests, 30)  # a process's first request loads the provider's client
    expect(page.locator(".trace .step.tool")).to_contain_text("note_add")
    begin.set()
    expect(page.locator("#draft")).to_have_text("The canary is")
    expect(page.locator("#box")).to_have_value("")

    page.evaluate("cut = true; sockets.forEach((each) => each.close())")
    end.set()
    expect(page.locator("#live-lost")).to_be_visible()
    page.evaluate("cut = false")
    expect(page.locator(".message .prose")).to_have_text(["How is the canary?", "The canary is green."])
    expect(page.locator(".event > :first-child")).to_have_text([str(n) for n in range(1, 11)])
    expect(page.locator("#live-lost")).to_be_hidden(timeout=10_000)
    assert_accessible(page)

    send(page, "And now?")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator(".trace .summary")).to_contain_text("Cancelled")
    expect(page.locator(".stopped")).to_be_visible()
    page.get_by_role("button", name="Trace").click()
    expect(page.locator(".trace .summary")).to_contain_text("Completed")


def test_a_loop_line_is_completed_previewed_and_runs_to_its_stop_message(api, signed_in):
    chat = api.chat(then=finalizes("All up."))
    chat.ask("Something private.")
    page = signed_in(api)
    page.goto(chat.path)
    for typed in ("/lo", "7m check it --max-t"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    page.keyboard.type("2")
    expect(page.locator("#box")).to_have_value("/loop 7m check it --max-turns 2")
    expect(page.locator("#preview")).to_contain_text("At most 2 turns")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Share this chat").click()
    expect(page.locator(".chat-tasks")).to_contain_text("1/2")
    expect(page.locator("#box")).to_have_value("")
    task = api.items("/tasks")[0]
    api.turn(task)
    api.fire(task)
    expect(page.locator(".message").last).to_contain_text(f"Scheduled task {task['id']} stopped: it used 2 of 2 turns.")
    expect(page.locator(".message.assistant .prose")).to_have_text(["All up."] * 3)
    expect(page.locator(".chat-tasks")).to_have_count(0)


def test_errors_name_their_cause_and_keep_the_text(api, signed_in):
    chat, page = api.chat(fails(401, "Incorrect API key."), finalizes("Better."), finalizes("My turn.")), signed_in(api)
    page.goto(chat.path)
    for text, where, cause in (("  ", "#notices", "is empty"), ("/loop 0m look", "#preview mark", "0m")):
        send(page, text)
        expect(page.locator(where)).to_contain_text(cause)
        expect(page.locator("#box")).to_have_value(text)
    send(page, "Is it up?")
    expect(page.locator(".message.failed")).to_contain_text("Incorrect API key")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".message .prose")).to_have_text(["Is it up?", "Better."])
    page.get_by_role("button", name="Impersonate").click()
    expect(page.locator("#box")).to_have_value("My turn.")

    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        dead = api.post("/connections", name="dead", base_url=address, model="any")["id"]
        api.patch(f"/profiles/{chat.profile}", connection=dead, wall_clock_budget_ms=1000)
        send(page, "Anyone there?")
        expect(page.locator(".message.failed")).to_contain_text("reach")
    expect(page.locator(".message.user .prose").last).to_have_text("Anyone there?")


def test_earlier_messages_load_in_place_and_can_be_edited_and_deleted(api, signed_in):
    chat, page = api.chat(finalizes("A."), finalizes("B.")), signed_in(api)
    Message.objects.bulk_create(Message(chat_id=chat.id, floor=n, role="user", text=f"m{n}") for n in range(32))
    Chat.objects.filter(pk=chat.id).update(length=32)
    page.goto(chat.path)
    page.get_by_role("button", name="Earlier messages").click()
    first = page.locator(".message").first
    expect(first).to_contain_text("m0")
    api.patch(f"{chat.path}/messages/0", text="From elsewhere")
    expect(first).to_contain_text("From elsewhere")
    first.get_by_role("button", name="Delete").click()
    page.locator("#confirm").get_by_role("button", name="Delete").click()
    expect(first).to_contain_text("m1")
    first.get_by_role("button", name="Edit").click()
    page.get_by_label("Text of the message").fill("Mended")
    page.get_by_role("button", name="Save").click()
    expect(first).to_contain_text("Mended")
    for button, reply in (("Get a reply", "A."), ("Swipe", "B."), ("Previous alternative", "A.")):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#messages .assistant .prose")).to_have_text(reply)
    expect(page.locator(".message")).to_have_count(32)


def test_an_answer_still_shows_when_the_socket_has_replaced_the_button_that_asked(api, signed_in):
    chat = api.chat(finalizes("First."), finalizes("Second."))
    chat.ask()
    api.wait(api.post(f"{chat.path}/generate", type="swipe")["run"])
    page, held = signed_in(api), []
    page.goto(chat.path)
    page.route("**/swipes/*", lambda route: held.append(route))
    page.get_by_role("button", name="Previous alternative").last.click()
    api.patch(f"{chat.path}/messages/1", text="Edited elsewhere.")
    expect(page.locator("#messages .prose").last).to_have_text("Edited elsewhere.")
    held[0].fulfill(status=409, headers={"X-Refusal": "conflict"}, body="Too late.")
    expect(page.locator("#toasts")).to_contain_text("Too late.")
