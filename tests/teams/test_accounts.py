import pytest

from loops.errors import NotFound
from loops.models import Membership, Team, User
from loops.teams.accounts import reset_password


def sign_in(client, api, password, onward="", **options):
    data = {"username": api.actor.user.username, "password": password}
    return client.post("/login", params={"next": onward}, data=data, **options)


def test_a_user_made_by_the_command_signs_in_after_a_reset_and_out_again(api, visitor):
    client = visitor()
    assert client.get("/account").headers["location"] == "/login?next=/account"
    assert sign_in(client, api, "a guess").status_code == 422
    assert sign_in(client, api, reset_password(api.actor.user.username), "/account").headers["location"] == "/account"
    assert client.get("/account").status_code == 200
    client.post("/logout")
    assert client.get("/account").status_code == 302
    with pytest.raises(NotFound):
        reset_password("nobody")


@pytest.mark.parametrize("onward", ["https://elsewhere.example/", "//elsewhere.example", "/\\elsewhere.example", "a"])
def test_signing_in_leads_only_to_this_site(api, visitor, onward):
    assert sign_in(visitor(), api, reset_password(api.actor.user.username), onward).headers["location"] == "/"


def test_ten_wrong_passwords_lock_out_that_user_at_that_address_only(api, visitor):
    other, client = api.colleague(), visitor()
    password, others = reset_password(api.actor.user.username), reset_password(other.actor.user.username)
    proxied = {"headers": {"X-Forwarded-For": "192.0.2.1"}}  # what a proxy on this machine adds
    assert [sign_in(client, api, "wrong", **proxied).status_code for _ in range(10)] == [422] * 9 + [429]

    locked = sign_in(client, api, password, **proxied)
    assert locked.status_code == 429 and "Try again in 15 minutes" in locked.text
    assert sign_in(visitor(), other, others, **proxied).status_code == 302
    assert sign_in(visitor(), api, password, headers={"X-Forwarded-For": "192.0.2.2"}).status_code == 302
    assert sign_in(client, api, reset_password(api.actor.user.username), **proxied).status_code == 302


def test_a_new_password_needs_the_old_one_and_signs_out_other_browsers(api, visitor):
    old, here, there = reset_password(api.actor.user.username), visitor(), visitor()
    sign_in(here, api, old), sign_in(there, api, old)
    new = {"password": "a long walk home", "repeated": "a long walk home"}
    assert here.post("/account/password", data={"current": "wrong", **new}).status_code == 422
    assert here.post("/account/password", data={"current": old, **new}).status_code == 302
    assert (here.get("/account").status_code, there.get("/account").status_code) == (200, 302)
    assert sign_in(there, api, new["password"]).status_code == 302


def test_pages_follow_the_chosen_language_and_zone(api, pages):
    client = pages(api)
    assert client.post("/account", data={"language": "ja", "time_zone": "Nowhere"}).status_code == 422
    client.post("/account", data={"language": "ja", "time_zone": "asia/tokyo"})
    page = client.get("/account").text
    assert '<html lang="ja"' in page and "+09:00" in page


def test_a_token_is_shown_once_and_ends_when_revoked(api, pages):
    client, script = pages(api), api.colleague()
    script.token = "ql_" + client.post("/account/tokens", data={"name": "CI"}).text.split("ql_")[1][:43]
    assert script.token not in client.get("/account").text
    tokens = script.items("/tokens")
    assert [token["name"] for token in tokens] == ["tests", "CI"]

    assert api.colleague("owner").request("DELETE", f"/tokens/{tokens[1]['id']}").status_code == 404
    client.post(f"/account/tokens/{tokens[1]['id']}/revoke")
    assert script.request("GET", "/team").status_code == 401
    script.token = api.post("/tokens", name="again")["token"]
    assert script.get("/team")["name"] == api.actor.team.name


def test_only_the_operator_creates_teams_and_a_user_switches_among_their_own(api, pages):
    client, new = pages(api), {"name": "Second", "time_zone": "UTC"}
    assert client.post("/teams", data=new).status_code == 403
    User.objects.update(is_superuser=True)
    assert client.post("/teams", data=new).status_code == 302
    assert client.post("/teams", data=new).status_code == 422
    assert 'value="Second"' in client.get("/settings").text

    client.post("/teams/switch", data={"team": api.actor.team.pk})
    assert f'value="{api.actor.team.name}"' in client.get("/settings").text
    assert client.post("/teams/switch", data={"team": api.stranger().actor.team.pk}).status_code == 404


def test_a_user_with_no_team_is_told_what_to_do(api, pages):
    client = pages(api)
    Membership.objects.all().delete()
    assert "invitation link" in client.get("/settings", follow_redirects=True).text


def test_the_settings_are_saved_audited_and_only_read_by_others(api, pages):
    client = pages(api)
    form = {
        "name": "Ops",
        "time_zone": "Europe/Paris",
        "daily_credit_limit": "12.5",
        "trace_days": 7,
        "search": "brave",
    }
    assert "Brave needs an API key" in client.post("/settings", data=form).text
    refused = client.post("/settings", data=form | {"search_api_key": "brave-secret", "trace_days": 0})
    assert refused.status_code == 422 and "brave-secret" not in refused.text
    client.post("/settings", data=form | {"search_api_key": "brave-secret"})
    client.post("/settings", data=form)

    team = api.get("/team")
    assert (team["name"], team["daily_credit_limit"], Team.objects.get().search_key) == ("Ops", 12.5, "brave-secret")
    audit = client.get("/settings/audit").text
    assert audit.count("Changed “Daily limit in credits” from 500 to 12.5.") == 1 and "brave-secret" not in audit
    api.actor.team.refresh_from_db()
    read = pages(api.colleague()).get("/settings").text
    assert "Europe/Paris" in read and 'name="time_zone"' not in read


def test_a_search_address_with_a_login_is_refused_since_every_member_sees_it(api):
    answer = api.request("PATCH", "/team", json={"search": {"provider": "searxng", "url": "https://a:b@example.com"}})
    assert (answer.status_code, "login" in answer.text) == (422, True)
