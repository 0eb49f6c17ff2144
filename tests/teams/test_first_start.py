from concurrent.futures import ThreadPoolExecutor

import pytest

from loops.models import Team, User
from loops.teams.first_start import claim_path


def form(username="ada", **changes):
    passwords = {"password": "a long walk home", "repeated": "a long walk home"}
    return {"username": username, "name": f"{username}'s team", "time_zone": "Asia/Tokyo", **passwords, **changes}


def test_the_link_makes_the_operator_once_and_leads_to_the_welcome(visitor):
    ada, link = visitor(), claim_path()
    front = ada.get("/").text
    assert "qloop serve" in front and link not in front

    assert ada.post(link, data=form(), follow_redirects=True).url.path == "/welcome"
    assert (User.objects.get().is_superuser, Team.objects.get().time_zone) == (True, "Asia/Tokyo")
    assert visitor().post(link, data=form("eve")).status_code == 404
    assert visitor().get("/").headers["location"] == "/login"


def test_a_wrong_link_claims_nothing(visitor):
    assert visitor().post(f"/setup/{'0' * 32}", data=form()).status_code == 404
    assert not User.objects.exists()


def test_racing_claims_make_one_operator(visitor):
    link, clients = claim_path(), [visitor() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: clients[n].post(link, data=form(f"user{n}")).status_code, range(6)))
    assert sorted(answers) == [302] + [404] * 5
    assert (User.objects.count(), Team.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"password": "password1", "repeated": "password1"}, "too common"),
        ({"repeated": "a long walk back"}, "passwords differ"),
        ({"time_zone": "Mars/Olympus"}, "not a time zone"),
        ({"username": "a b"}, "valid username"),
        ({"name": "n" * 101}, "at most 100"),
    ],
)
def test_a_refused_claim_says_why_and_leaves_the_link_usable(visitor, change, why):
    answer = visitor().post(claim_path(), data=form(**change))
    assert answer.status_code == 422 and why in answer.text and "a long walk" not in answer.text
    assert claim_path() and not User.objects.exists()


def test_the_link_takes_over_the_user_and_team_that_the_command_made(api, visitor):
    visitor().post(claim_path(), data=form(api.actor.user.username, name=api.actor.team.name))
    assert (User.objects.get().is_superuser, Team.objects.count()) == (True, 1)
    assert api.get("/team")
