from playwright.sync_api import expect

from tests.stand_ins.model import calls, finalizes
from tests.studio.bench import MEND, MENDED, PROMPT, Bench


def test_a_failed_run_is_mended_replayed_applied_and_rolled_back(api, signed_in, assert_accessible):
    bench = Bench(api)
    chat, failed = bench.failing()
    more_rounds = calls("profile_set", field="max_rounds", value=9)
    bench.model.add(calls("run_read", run=failed["id"]), MEND + more_rounds, finalizes("It never finalized."))
    page = signed_in(api)

    def press(name, where=page):
        where.get_by_role("button", name=name, exact=True).click()

    page.goto(chat.path)
    press("Improve from this run")
    page.get_by_label("Your request").fill("Why does it run out of rounds?")
    press("Send")
    expect(page.locator("#turns")).to_contain_text("It never finalized.")
    expect(page.locator("#changes ins").first).to_have_text(MENDED)
    expect(page.locator("#changes")).to_contain_text("can cost more")
    press("Drop Round limit")
    expect(page.get_by_role("button", name="Keep Round limit")).to_be_focused()
    assert_accessible(page)

    page.locator("#turns").get_by_role("button", name="Trace").first.click()
    press("Pin as a test case")
    press("Replay in the studio")
    expect(page.locator("#results")).to_contain_text("likely to cost about 4")
    press("Replay 1 case")
    expect(page.locator("#results tr").last.locator("strong")).to_have_text(["In all", "0 of 1 pass", "1 of 1 pass"])
    page.locator("#results").get_by_role("button", name="Trace").first.click()
    expect(page.locator("#pane")).to_contain_text("Recorded result")
    assert api.get(f"/profiles/{chat.profile}")["version"] == 1

    press("Apply…")
    press("Apply", page.get_by_role("dialog"))
    page.get_by_role("link", name="Roll back to version 1").click()
    expect(page.locator("main")).to_contain_text("Why does it run out of rounds?")
    assert chat.ask()["status"] == "completed"

    with page.expect_navigation():
        press("Restore")
    restored = api.get(f"/profiles/{chat.profile}")
    assert (restored["version"], restored["system_prompt"]) == (3, PROMPT)
