import re

from loops.models import HttpService, Notifier

HTMX = {"HX-Request": "true"}


def test_an_error_keeps_what_was_typed_and_no_page_holds_the_secret(api, web, pages):
    owner, page = pages(api), web.page("<script>open-sesame</script>")
    form = {"name": "chat", "url": page.url, "headers": "X-Key: open-sesame\r\n", "methods": ["GET"]}
    refused = owner.post("/settings/services/http/new", data=form, headers=HTMX)
    assert (refused.status_code, page.url in refused.text) == (422, True)
    path = owner.post("/settings/services/http/new", data=form | {"name": "shop"}).headers["Location"].split("?")[0]
    owner.post(path, data=form | {"headers": "", "description": "Orders."})
    assert HttpService.objects.get().headers == {"X-Key": "open-sesame"}
    tested = owner.post(f"{path}/test", data={"path": "/"})
    assert "&lt;script&gt;[secret]" in tested.text
    for answer in (refused, owner.get(path), owner.get("/settings/services")):
        assert "sesame" not in answer.text
    assert owner.post(path, data=form | {"headers": "", "url": web.url}).headers["Location"].endswith("?dropped")
    owner.post(f"{path}/delete")
    assert not HttpService.objects.exists()


def test_an_mcp_servers_page_lists_and_refreshes_its_tools(api, depot, pages):
    owner, path = pages(api), f"/settings/services/mcp/{depot.id}"
    for answer in (owner.get(path), owner.post(f"{path}/refresh")):
        assert (answer.text.count("Only reads"), answer.text.count("Asks first")) == (4, 1)


def test_a_notifier_is_added_tested_and_renamed_without_its_url_being_shown(api, web, pages):
    owner, inbox = pages(api), web.page(name="a1b2c3d4e5f6g7")
    owner.post("/settings/notifiers/new", data={"name": "ops", "url": inbox.url.replace("http", "json")})
    path = f"/settings/notifiers/{Notifier.objects.get().pk}"
    owner.post(path, data={"name": "alerts", "url": "", "default": "on"})
    assert "took the test message" in owner.post(f"{path}/test").text
    assert "alerts" in inbox.requests[0].body["message"]
    listed = owner.get("/settings/notifiers").text
    assert ("Default" in listed, "a1b2c3" in listed + owner.get(path).text) == (True, False)


def test_a_viewer_sees_names_and_no_controls(api, shop, pages):
    task = api.chat().loop('--cron "0 0 1 1 *" --durable report')
    viewer, webhook = pages(api.colleague("viewer")), f"/tasks/{task['id']}/webhook"
    listed = viewer.get("/settings/services").text
    assert ("shop" in listed, "/settings/services/http" in listed) == (True, False)
    assert viewer.get("/settings/services/http/new").status_code == viewer.post(webhook).status_code == 403
    assert re.search(r"/hooks/[\w-]{43}", pages(api).post(webhook).text)
    assert not re.search("/hooks/|<button", viewer.get(webhook).text)
    assert "/hooks/" not in pages(api).get(webhook).text
