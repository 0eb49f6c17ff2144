import threading

import pytest

from loops.models import Run
from tests.live import until
from tests.stand_ins.model import calls, finalizes
from tests.studio.bench import MEND


@pytest.fixture
def chat(bench):
    chat, failed = bench.failing()
    bench.pin(failed, max_rounds=2)
    return chat


@pytest.fixture
def draft(bench, chat):
    return bench.draft(chat.profile)


def rounds(number):
    return calls("profile_set", field="max_rounds", value=number) + finalizes("More rounds.")


def test_it_patches_and_replays_until_the_cases_pass_and_applies_nothing(bench, api, chat, draft):
    bench.model.add(rounds(3), MEND + finalizes("Said when to finalize."))
    draft.do("improvements", goal="Finish in time", max_credits=50)
    ended = draft.improved()
    assert ended["passed"] and draft.table(ended["best_replay"])["passes"]
    assert ended["credits"] == 2 + 1 + 3 + 1 + 1  # the current profile is replayed only once
    assert '"unmet":{"completes":true}' in bench.model.requests[0].text
    assert api.get(f"/profiles/{chat.profile}")["version"] == 1


def test_at_its_cap_it_ends_and_goes_back_to_the_best_draft(bench, draft):
    bench.model.add(rounds(3), rounds(4))
    draft.do("improvements", goal="Finish", max_credits=4)
    ended = draft.improved()
    assert (ended["passed"], ended["credits"], ended["message"]) == (
        False,
        4,
        "One more request would pass the cap of 4 credits.",
    )
    assert draft.changes() == {}
    draft.do("undo")
    assert draft.changes() == {"max_rounds": 3}


def test_a_patch_that_makes_runs_long_is_ended_in_the_middle_of_one(bench, chat, draft):
    bench.pin(chat.ask())
    bench.model.add(rounds(50))
    assert draft.refused("improvements", goal="Finish", max_credits=3) == (422, "invalid")
    draft.do("improvements", goal="Finish", max_credits=9.5)
    draft.improved()
    until(lambda: not Run.objects.filter(status__in=Run.OPEN).exists())
    assert draft.improved()["credits"] == 9


def test_unpinning_a_case_gives_back_none_of_what_it_cost(bench, api, chat, draft):
    case, gate = bench.pin(chat.ask()), threading.Event()
    bench.model.add(rounds(50).after(gate))
    draft.do("improvements", goal="Finish", max_credits=8)
    until(lambda: bench.model.requests)
    api.ok("DELETE", f"/studio/cases/{case['id']}")
    gate.set()
    assert draft.improved()["credits"] == 8
    assert api.get("/team")["credits_today"] == 4 + 8  # with the two original runs


def test_it_ends_when_the_studio_changes_nothing(bench, draft):
    bench.model.add(finalizes("No idea."))
    draft.do("improvements", goal="Finish", max_credits=50)
    assert draft.improved()["message"] == "The studio found nothing new to try."


def test_it_goes_on_after_a_restart_between_runs(bench, draft, server):
    bench.model.add(MEND + finalizes())
    server.stop_engine()
    draft.do("improvements", goal="Finish", max_credits=50)
    server.start_engine()
    assert draft.improved()["passed"]


@pytest.mark.parametrize("cause", ["restart", "stop"])
def test_an_interruption_ends_it_visibly(bench, draft, server, cause):
    bench.model.add(finalizes().after(threading.Event()))
    draft.do("improvements", goal="Finish", max_credits=50)
    until(lambda: bench.model.requests)
    assert draft.refused("messages", text="Hello") == (409, "busy")
    if cause == "stop":
        draft.do("stop")
    else:
        server.stop_engine()
        server.start_engine()
    assert draft.improved()["message"].startswith("It was stopped" if cause == "stop" else "The server stopped")
    until(lambda: not Run.objects.filter(status__in=Run.OPEN).exists())
