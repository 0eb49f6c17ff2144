from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from loops.errors import Conflict
from loops.models import Invitation, Membership, User
from loops.teams.accounts import reset_password
from loops.teams.founding import enrol


def newcomer(name="bo"):
    return {"username": name, "password": "a long walk home", "repeated": "a long walk home"}


def path_of(api):
    return f"/members/{api.actor.membership.pk}"


def roles(api):
    return {member["user"]: member["role"] for member in api.items("/members")}


def test_an_invitation_admits_one_person_with_its_role(api, pages, visitor):
    made = pages(api).post("/settings/members", data={"role": "viewer", "days": 7}).text
    link = "/join/" + made.split("/join/")[1][:32]
    assert link not in pages(api).get("/settings/members").text
    assert "taken" in visitor().post(link, data=newcomer(api.actor.user.username.upper())).text
    pages(api).post(link)  # a member who tries it out does not use it up

    clients = [visitor() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: clients[n].post(link, data=newcomer(f"bo{n}")).status_code, range(4)))
    assert sorted(answers) == [302, 404, 404, 404] and User.objects.count() == 2
    assert roles(api)[f"bo{answers.index(302)}"] == "viewer"
    assert api.items("/audit")[0]["text"] == f"Joined with the role viewer, invited by {api.actor.user.username}."


@pytest.mark.parametrize(("guess", "kept"), [("America/New_York", "America/New_York"), ("Etc/Unknown", "")])
def test_a_newcomer_gets_times_in_their_browsers_zone(api, visitor, guess, kept):
    visitor().post(api.post("/invitations")["url"], data=newcomer() | {"time_zone": guess})
    assert User.objects.get(username="bo").time_zone == kept


def test_the_command_that_demotes_an_owner_ends_their_invitations_and_is_audited(api):
    other = api.colleague("owner")
    other.post("/invitations", role="owner")
    enrol(other.actor.user.username.upper(), api.actor.team.name, "viewer")
    assert api.items("/invitations") == []
    assert api.items("/audit")[0]["text"] == f"Gave {other.actor.user.username} the role viewer."


def test_a_user_of_another_team_joins_with_their_account(api, pages):
    guest = api.stranger()
    client = pages(guest)
    client.post(api.post("/invitations")["url"])
    assert roles(api)[guest.actor.user.username] == "editor"
    assert api.actor.user.username in client.get("/settings/members").text


@pytest.mark.parametrize("end", ["expired", "revoked", "author demoted"])
def test_an_invitation_that_has_ended_admits_nobody(api, visitor, end):
    author = api.colleague("owner")
    invitation = author.post("/invitations", role="owner", days=1)
    assert visitor().get(invitation["url"]).status_code == 200
    if end == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    elif end == "revoked":
        api.ok("DELETE", f"/invitations/{invitation['id']}")
    else:
        api.patch(path_of(author), role="editor")
    answer = visitor().post(invitation["url"], data=newcomer())
    assert answer.status_code == 404 and "expired" in answer.text
    assert api.items("/invitations") == []


def test_the_last_owner_can_neither_leave_nor_step_down(api):
    editor = api.colleague()
    assert api.request("DELETE", path_of(api)).json()["error"]["code"] == "last_owner"
    assert api.request("PATCH", path_of(api), json={"role": "editor"}).status_code == 409
    with pytest.raises(Conflict):
        enrol(api.actor.user.username, api.actor.team.name, "viewer")
    assert editor.request("PATCH", path_of(editor), json={"role": "owner"}).status_code == 403
    api.patch(path_of(editor), role="owner")
    api.ok("DELETE", path_of(api))
    assert list(roles(editor).values()) == ["owner"]


def test_of_two_owners_who_leave_at_once_one_stays(api):
    with ThreadPoolExecutor(2) as pool:
        owners = [api, api.colleague("owner")]
        answers = list(pool.map(lambda owner: owner.request("DELETE", path_of(owner)).status_code, owners))
    assert sorted(answers) == [204, 409] and Membership.objects.get().role == "owner"


def test_a_removed_member_loses_their_tokens_and_their_tasks_pause(api, pages):
    editor = api.colleague()
    editors_pages, chat = pages(editor), api.chat()
    ours = chat.loop("1h check")
    theirs = editor.post(f"{chat.path}/messages", text="/loop 2h look")["task"]
    pages(api).post(f"/settings{path_of(editor)}/remove")
    assert editor.request("GET", "/team").status_code == 401
    assert editors_pages.get("/settings").headers["location"] == "/teams"
    assert (api.task(ours)["status"], api.task(theirs)["status"]) == ("active", "paused")


@pytest.mark.parametrize("cause", ["removed", "password"])
def test_open_sockets_end_without_waiting_for_their_poll(api, server, session_cookie, monkeypatch, cause):
    monkeypatch.setattr("loops.web.sockets.POLL_SECONDS", 600)
    editor = api.colleague()
    cookie = {"Cookie": "=".join(session_cookie(editor))}
    with connect(f"ws{server.url[4:]}/ws/team", origin=server.url, additional_headers=cookie, proxy=None) as socket:
        socket.send("{}")
        socket.recv(10)
        api.ok("DELETE", path_of(editor)) if cause == "removed" else reset_password(editor.actor.user.username)
        with pytest.raises(ConnectionClosed, match="4403"):
            while True:
                socket.recv(10)
