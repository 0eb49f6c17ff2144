from playwright.sync_api import expect

from tests.scheduling.tasks import IDLE


def test_two_browsers_see_each_others_changes_and_keep_their_place(api, signed_in, assert_accessible):
    chat = api.chat()
    task = chat.loop(f"{IDLE} check the deploy")
    mine, theirs = signed_in(api), signed_in(api.colleague())
    for page in (mine, theirs):
        page.goto("/crontab")
    my_row, their_row = (page.locator(f"#task-{task['id']}") for page in (mine, theirs))

    mine.keyboard.press("j")
    mine.keyboard.press("t")
    editor = mine.get_by_role("textbox", name="Turn cap")
    editor.fill("1")
    their_row.get_by_role("button", name="Run now").click()
    api.turn(task)
    expect(my_row).to_contain_text("Completed")
    expect(mine.locator("#unread-badge")).to_contain_text("1")
    expect(editor).to_be_focused()
    mine.keyboard.type("0")
    mine.keyboard.press("Enter")
    expect(their_row).to_contain_text("1/10 turns")
    expect(their_row.get_by_role("button", name="Run now")).to_be_focused()

    chat.loop(f"{IDLE} read the logs")
    expect(mine.get_by_role("link", name="read the logs")).to_be_visible()
    expect(my_row).to_have_attribute("aria-current", "true")
    expect(my_row).to_be_focused()
    assert_accessible(mine)

    theirs.get_by_role("combobox", name="Status").select_option("paused")
    expect(theirs.get_by_text("No task matches")).to_be_visible()
    mine.keyboard.press("p")
    expect(their_row).to_contain_text(f"{api.actor.user.username} paused it")
    expect(theirs.locator("tbody tr")).to_have_count(1)
    their_row.get_by_role("button", name="Delete").click()
    theirs.get_by_role("button", name="Delete task").click()
    expect(my_row).to_have_count(0)


def test_the_form_previews_a_task_whose_page_then_follows_its_runs(api, signed_in, assert_accessible):
    api.patch("/team", default_connection=api.connect()[1])
    page = signed_in(api)
    page.goto("/tasks/new")
    page.get_by_role("textbox", name="Prompt").fill("check the deploy")
    expect(page.get_by_label("Cron line")).to_be_hidden()
    page.get_by_role("textbox", name="Every").fill("20h")
    expect(page.locator(".save-bar")).to_contain_text("rounded to 1d")
    assert_accessible(page)
    page.get_by_role("button", name="Start the task").click()
    expect(page.locator(".outcomes a.completed")).to_have_count(1, timeout=20_000)
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".outcomes a.completed")).to_have_count(2)
    assert_accessible(page)
