import re
import threading

from playwright.sync_api import expect

from tests.stand_ins.model import finalizes
from tests.studio.bench import MEND, Bench

LONG = "本番環境のデプロイ状況を確認して変化があれば報告する部署状态检查" * 3
PAGES = """/chats /crontab /inbox /runs /usage /profiles /library /studio /settings /settings/connections
/settings/members /settings/audit /account /nowhere"""


def test_each_main_page_is_accessible_and_fits_a_phone(api, signed_in, assert_accessible):
    bench = Bench(api)
    chat, failed = bench.failing()
    api.patch("/team", name=LONG)
    api.patch(f"/profiles/{chat.profile}", name=LONG)
    task = chat.loop(f"1h {LONG}")
    api.turn(task)
    bench.pin(failed)
    draft = bench.draft(chat.profile)
    draft.ask(MEND, text=LONG)
    draft.replay()
    own = [chat.path, f"/tasks/{task['id']}", f"/runs/{failed['id']}", f"/profiles/{chat.profile}"]
    page = signed_in(api, allow=["404 .*/nowhere"])
    for number, path in enumerate([*PAGES.split(), *own, f"/studio/{draft.id}", f"/studio/{draft.id}/replay"]):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page.set_viewport_size({"width": 1440, "height": 900})
        page.goto(path)
        assert_accessible(page)
        assert not re.search(r"#\d+ None", page.inner_text("body")), path
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path


def test_a_viewer_follows_a_chat_live(api, signed_in):
    gate, page = threading.Event(), signed_in(api.colleague("viewer"))
    chat = api.chat(finalizes("All green.").after(gate))
    chat.loop("1h check")
    page.goto(chat.path)
    expect(page.locator("#chat-socket [data-live]")).to_have_attribute("data-live", "open")
    gate.set()
    expect(page.locator("#messages")).to_contain_text("All green.")


def test_the_list_of_runs_follows_a_task_and_keeps_its_filter(api, signed_in):
    gate, page = threading.Event(), signed_in(api)
    chat = api.chat(finalizes("Only asked."), finalizes("All green.").after(gate))
    chat.ask()
    page.goto("/runs?kind=task")
    expect(page.locator("[ws-connect='/ws/runs']")).to_have_attribute("data-live", "open")
    chat.loop("1h check")
    expect(page.locator("#runs")).to_contain_text("Running")
    gate.set()
    expect(page.locator("#runs tbody tr")).to_contain_text(["All green."])
    expect(page.locator("#runs")).not_to_contain_text("Only asked.")
