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
    assert (ended["passed"], ended["credits"], ended["message"]) == (False, 6, "It reached its cap of 4 credits.")
    assert draft.changes() == {}
    draft.do("undo")
    assert draft.changes() == {"max_rounds": 3}


def test_only_the_runs_in_flight_can_pass_the_cap(bench, chat, draft):
    for _ in range(4):
        bench.pin(chat.ask())
    draft.do("improvements", goal="Finish", max_credits=1)
    draft.improved()
    until(lambda: not Run.objects.filter(status__in=Run.OPEN).exists())
    assert draft.improved()["credits"] <= 4  # two runs of two credits, out of five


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
