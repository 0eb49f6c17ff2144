from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone
from django_q.models import Schedule

from loops.housekeeping.retention import RUNS_A_BATCH, apply_retention
from loops.models import Delivery, Event, Notifier, Run, TaskRecord
from tests.live import until
from tests.stand_ins.model import finalizes


def ago(days):
    return timezone.now() - timedelta(days=days)


def test_the_chore_drops_old_traces_and_bulky_input_and_totals_stay(api):
    chat = api.chat(then=finalizes("Seen.").costing(1000, 0), connection={"input_price": 10, "output_price": 10})
    *old, fresh = [chat.ask()["id"] for _ in range(RUNS_A_BATCH + 2)]
    Run.objects.filter(pk__in=old).update(finished_at=ago(31), input={"webhook": ["a body"], "case": 7})
    before = api.items("/runs"), api.get("/team"), chat.texts()

    Schedule.objects.filter(func__endswith="apply_retention").update(next_run=ago(0))
    until(lambda: Run.objects.filter(trace_kept=True).count() == 1)
    assert set(Event.objects.values_list("run", flat=True)) == {fresh}
    assert Run.objects.get(pk=old[0]).input == {"case": 7}
    kept = ("id", "credits", "usage", "reply")
    assert [[run[name] for name in kept] for run in api.items("/runs")] == [
        [run[name] for name in kept] for run in before[0]
    ]
    assert (api.get("/team"), chat.texts()) == before[1:]


def test_each_team_has_its_own_span(api, server):
    other = api.stranger()
    api.patch("/team", trace_days=3)
    ours, theirs = api.chat().ask()["id"], other.chat().ask()["id"]
    Run.objects.update(finished_at=ago(4))
    server.run(apply_retention())
    assert api.events(ours) == [] and other.events(theirs)


def test_old_sessions_deliveries_and_results_go_but_not_what_is_pending_or_who_did_what(api, server):
    api.turn(api.chat().loop("1h check"))
    TaskRecord.objects.update(at=ago(31))
    notifier = Notifier.objects.create(team=api.actor.team, name="pager")
    for status, days in (("sent", 31), ("sent", 1), ("pending", 31)):
        made = {"status": status, "text": f"{status} {days}", "created_at": ago(days), "next_attempt_at": None}
        Delivery.objects.create(team=api.actor.team, notifier=notifier, **made)
    Session.objects.bulk_create(Session(f"old{number}", "", ago(1)) for number in range(450))
    Session.objects.create(session_key="live", expire_date=ago(-1))

    server.run(apply_retention())
    assert list(TaskRecord.objects.values_list("kind", flat=True)) == ["made"]
    assert set(Delivery.objects.values_list("text", flat=True)) == {"sent 1", "pending 31"}
    assert list(Session.objects.values_list("pk", flat=True)) == ["live"]
