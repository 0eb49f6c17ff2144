import re

from playwright.sync_api import expect

from loops.models import Connection, Team
from loops.teams.first_start import claim_path
from tests.stand_ins.model import calls, fails


def test_the_first_start_link_leads_through_the_demo_model_to_a_live_trace(server, new_page, assert_accessible):
    page = new_page(base_url=server.url, timezone_id="Asia/Tokyo")
    page.goto(claim_path())
    page.get_by_label("User name").fill("ada lovelace")
    page.get_by_label("Password", exact=True).fill("a long walk home")
    page.get_by_label("Password again").fill("a long walk home")
    page.keyboard.press("Enter")
    expect(page.locator(".field-error")).to_contain_text("valid username")
    page.get_by_label("User name").fill("ada")
    page.keyboard.press("Enter")

    page.wait_for_url("/welcome")
    assert Team.objects.get().time_zone == "Asia/Tokyo"
    assert_accessible(page)
    page.get_by_role("button", name="Try the demo model").click()
    page.wait_for_url("/chats/*")
    expect(page.locator("#box")).to_have_value(re.compile(r"/loop 1m .+ --max-turns 3"))
    page.press("#box", "Enter")
    expect(page.locator(".trace .step.tool").first).to_be_visible(timeout=15_000)
    expect(page.locator(".message.assistant")).to_contain_text("scripted demo model", timeout=15_000)
    expect(page.locator(".chat-tasks")).to_contain_text("1/3")


def test_a_key_is_typed_once_through_listing_a_failed_test_and_a_question(api, models, signed_in, assert_accessible):
    model, page = models.model(fails(503, "Still loading."), calls("report_status", status="ready")), signed_in(api)
    page.goto("/welcome")
    page.get_by_role("link", name="Any OpenAI-compatible URL").click()
    page.get_by_label("Base URL").fill(model.base_url)
    page.get_by_label("API key").fill("sk-typed-once")
    page.get_by_role("button", name="List the models").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value(model.name)
    for outcome in ("Still loading.", "the model called a tool"):
        page.get_by_role("button", name="Test connection").click()
        expect(page.locator(".save-bar .notice")).to_contain_text(outcome, timeout=15_000)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".field-error")).to_contain_text("Enter the prices")
    assert_accessible(page)
    page.get_by_label("Input", exact=True).fill("0.5")
    page.get_by_label("Output").fill("2")
    page.keyboard.press("Enter")
    page.wait_for_url("/chats/*")
    assert Connection.objects.get().api_key == "sk-typed-once"


def test_an_owner_changes_a_role_and_removes_the_member(api, signed_in):
    member, page = api.colleague(), signed_in(api)
    page.goto("/settings/members")
    page.get_by_role("button", name="Editor").click()
    page.get_by_role("button", name="Viewer").click()
    expect(page.locator(".toast")).to_contain_text("now has the role viewer")
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".toast")).to_contain_text("no longer in the team")
    assert member.request("GET", "/team").status_code == 401
