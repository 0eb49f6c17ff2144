"""The behaviour that every page gets from the kit, on a small site of its own."""

import json
import threading
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from django import forms
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.http import HttpResponse
from django.template import engines
from django.urls import path
from django.utils import timezone
from django_cotton.compiler_regex import CottonCompiler
from playwright.sync_api import expect

PAGE = Path(__file__).with_name("kit_page.html").read_text()
DIALOG = """<c-dialog title="Cap of {{ request.GET.row }}"><form hx-post="/cap" hx-target="#dialog">
    {{ form }}<button class="button">Save</button></form></c-dialog>"""


class Cap(forms.Form):
    turns = forms.RegexField(r"^\d+$")


def answer(request, source, status=200, **context):
    template = engines["django"].from_string(CottonCompiler().process(source))
    return HttpResponse(template.render(context, request), status=status)


def home(request):
    actor = {"user": {"username": "owner"}, "team": {"name": "Platform"}, "can_edit": True}
    soon = timezone.now() + timedelta(minutes=5)
    return answer(request, PAGE, actor=actor, nav={"unread": 2}, soon=soon, long_text="x" * 200 + "確認" * 50)


def cap(request):
    form = Cap(request.POST or None)
    if form.is_valid():
        return HttpResponse(status=204)
    return answer(request, DIALOG, 422 if form.is_bound else 200, form=form)


def say(request):
    text = request.POST["text"]
    if text == "refuse":
        return HttpResponse("<b>No</b> model is connected.", status=422, headers={"X-Refusal": "1"})
    return HttpResponse(text, status=500 if text == "crash" else 200)


urlpatterns = [
    path("", home),
    path("cap", cap),
    path("say", say),
    path("upload", lambda request: HttpResponse(request.FILES["file"].read())),
    path("runs", home),
]


@pytest.fixture
def visit(settings, new_page):
    settings.ROOT_URLCONF = __name__
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    settings.MIDDLEWARE = [
        "django.middleware.csp.ContentSecurityPolicyMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
    ]
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(StaticFilesHandler(WSGIHandler()))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def open_site(**options):
        feed = SimpleNamespace(sockets=[], heard=[], down=False)

        def connect(socket):
            if feed.down:
                return socket.close(code=1013)
            feed.sockets.append(socket)
            socket.on_message(lambda text: (feed.heard.append(json.loads(text)), socket.send(greeting())))

        def greeting():
            return f'<p id="said">connection {len(feed.heard)}</p>'

        page = new_page(**options)
        page.route_web_socket("**/ws/team", lambda socket: None)
        page.route_web_socket("**/ws/feed", connect)
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.locator("#said")).to_have_text("connection 1")
        return page, feed

    yield open_site
    server.shutdown()
    server.server_close()


def test_a_row_is_edited_and_opened_by_keyboard_across_a_live_update(visit):
    page, feed = visit()
    page.keyboard.press("t")
    expect(page.locator(".toast")).to_contain_text("Select a row first")
    page.keyboard.type("jj")
    feed.sockets[0].send('<tr id="row-b" data-id="b"><td><a href="/?opened=b">Changed</a></td></tr>')
    expect(page.get_by_role("row", name="Changed")).to_be_focused()

    page.keyboard.press("t")
    expect(page.get_by_role("dialog", name="Cap of b").get_by_label("Turns")).to_be_focused()
    page.keyboard.type("many\n")
    expect(page.get_by_text("Enter a valid value.")).to_be_visible()
    expect(page.get_by_label("Turns")).to_have_value("many")
    page.keyboard.press("Control+a")
    page.keyboard.type("3\n")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("#row-b")).to_be_focused()
    page.keyboard.press("Enter")
    page.wait_for_url("**/?opened=b")


def test_keys_are_listed_and_lead_to_pages(visit):
    page, _ = visit()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog").get_by_text("Turn cap")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("gr")
    expect(page.get_by_role("link", name="Runs")).to_have_attribute("aria-current", "page")


def test_typed_text_is_cleared_only_when_the_server_takes_it(visit):
    page, _ = visit(allow=["500", "ERR_INTERNET_DISCONNECTED", "htmx:(sendError|afterRequest)"])
    box = page.get_by_label("Message")
    for text, message in [("refuse", "<b>No</b> model"), ("crash", "error 500"), ("hello", "cannot be reached")]:
        page.context.set_offline(text == "hello")
        box.fill(text)
        box.press("Enter")
        expect(page.locator(".toast.error").last).to_contain_text(message)
        expect(box).to_have_value(text)
        expect(page.locator("#said")).to_have_text("connection 1")
    page.context.set_offline(False)
    box.press("Enter")
    expect(page.locator("#said")).to_have_text("hello")
    expect(box).to_have_value("")


def test_tab_completes_and_enter_does_not_send_while_composing(visit):
    page, _ = visit()
    box = page.get_by_label("Message")
    box.fill("/lo")
    box.press("Tab")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.keyboard.type("5m\n")
    expect(page.locator("#said")).to_have_text("/loop 5m")


def test_a_socket_resumes_from_its_cursor_until_it_is_forbidden(visit):
    page, feed = visit()
    feed.sockets[0].send('<input type="hidden" id="cursor" name="after" value="7">')
    for count, code in [(2, 1000), (3, 1012)]:
        feed.sockets[-1].close(code=code)
        expect(page.locator("#said")).to_have_text(f"connection {count}")
    feed.sockets[-1].close(code=4403)
    expect(page.get_by_text("Live updates stopped")).to_be_visible()
    assert feed.heard == [{"after": "0"}, {"after": "7"}, {"after": "7"}]


def test_a_lost_connection_is_shown_until_it_is_back(visit):
    page, feed = visit()
    feed.down = True
    feed.sockets[0].close(code=1012)
    expect(page.get_by_text("Connection lost")).to_be_visible()
    feed.down = False
    expect(page.get_by_text("Connection lost")).to_be_hidden()


def test_a_confirmed_action_waits_for_its_answer(visit):
    page, _ = visit()
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Leave").click()
    dialog.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#said")).to_have_text("connection 1")
    dialog.get_by_role("button", name="Delete").click()
    expect(page.locator("#said")).to_have_text("deleted")
    page.get_by_role("button", name="Leave").click()
    dialog.get_by_role("button", name="Leave").click()
    expect(page.locator("body")).to_have_text("left")


def test_a_chosen_file_is_sent_at_once(visit):
    page, _ = visit()
    page.locator(".dropzone input").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"lore"})
    expect(page.locator("#said")).to_have_text("lore")


def test_the_page_follows_the_readers_clock_zone_and_theme(visit, assert_accessible):
    page, _ = visit(timezone_id="Asia/Tokyo")
    expect(page.locator("#zone")).to_have_value("Asia/Tokyo")
    expect(page.locator("#due")).to_contain_text("in 4:")
    page.get_by_role("button", name="owner").click()
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert_accessible(page)


def test_on_a_phone_the_nav_and_the_pane_open_on_demand(visit, assert_accessible):
    page, _ = visit(viewport={"width": 390, "height": 844})
    assert page.locator("html").evaluate("root => root.scrollWidth") == 390
    assert_accessible(page)
    for button, role in [("Open navigation", "navigation"), ("Show or hide the side pane", "complementary")]:
        expect(page.get_by_role(role)).to_be_hidden()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role(role)).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name=button)).to_be_focused()
