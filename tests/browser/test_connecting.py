from playwright.sync_api import expect

from tests.stand_ins.model import calls, finalizes


def test_an_owner_adds_a_service_and_approves_a_call_to_it(api, web, signed_in, assert_accessible):
    shop, page = web.page({"open": True}), signed_in(api)
    page.goto(f"{api.server.url}/settings/services")
    page.get_by_role("link", name="Another API").click()
    page.get_by_label("Name", exact=True).fill("chat")
    page.get_by_label("URL").fill(shop.url)
    page.get_by_label("Secret headers").fill("X-Key: open-sesame")
    page.get_by_label("POST", exact=True).check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Choose another name.")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("shop")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("answered with status 200")).to_be_visible()
    assert shop.requests[0].headers["X-Key"] == "open-sesame"  # the secret outlived the error
    page.get_by_role("switch", name="Watcher").check()
    expect(page.locator("#profiles")).to_contain_text("read, write")
    assert_accessible(page)

    chat = api.chat(calls("shop_write", method="POST", path="/orders"), finalizes(), tools={"shop": {"write": True}})
    run = chat.send("Order tea.")["run"]
    page.goto(f"{api.server.url}/runs/{run}")
    page.get_by_role("button", name="Approve").click()
    assert (api.wait(run)["status"], shop.requests[-1].method) == ("completed", "POST")

    chat.model.add(calls("shop_write", method="POST", path="/more"))
    task = chat.loop("1d Order more tea.")
    page.goto("/crontab")
    page.get_by_role("link", name="Needs approval").click()
    page.get_by_role("button", name="Deny").click()
    expect(page.locator("#task-history")).to_contain_text("Denied a call of shop_write.")
    assert (api.turn(task)["status"], shop.requests[-1].path.endswith("/orders")) == ("completed", True)
