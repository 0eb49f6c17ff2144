import pytest

from loops.chat.chats import close_abandoned
from loops.models import Delivery
from loops.scheduling.lifetime import expire_tasks
from tests.scheduling.tasks import becomes, moment, notifier, records


def fires(api, clock, task, count):
    """Lets the task's next fires really happen, and gives the time for which each run was due."""
    done = len(api.runs(task))
    if done:
        api.turn(task, done)
    due = []
    for number in range(done + 1, done + count + 1):
        clock.to(api.task(task)["next_fire_at"])
        due.append(moment(api.turn(task, number)["due_at"]))
    return due


def test_closing_a_chat_stops_only_the_tasks_that_are_not_durable(api):
    chat = api.chat()
    tasks = [chat.loop(f"--at 09:00 {flag} look") for flag in ("", "--durable", "--durable 30d")]
    api.post(f"{chat.path}/close")
    assert [api.task(task)["stop_reason"] for task in tasks] == ["chat_closed", None, None]


def test_two_minutes_without_its_terminals_heartbeat_close_a_chat(api, clock):
    clock.skip(minutes=5)
    chat, untouched = api.chat(), api.chat()
    task, other = (each.loop("1d look") for each in (chat, untouched))
    for _ in range(2):
        api.ok("POST", f"{chat.path}/heartbeat", json={})
        clock.skip(seconds=100)
        close_abandoned()
        assert api.task(task)["status"] == "active"
    clock.skip(seconds=30)
    close_abandoned()
    assert (api.task(task)["stop_reason"], api.task(other)["status"]) == ("chat_closed", "active")


def test_a_task_expires_after_seven_days_with_one_warning_a_day_ahead(api, clock, web):
    clock.begin("2031-05-05T12:30:00+00:00")
    api.patch("/team", default_notifier=notifier(api, web)[0])
    chat = api.chat()
    task, durable = chat.loop('--cron "0 13 5 * *" look'), chat.loop('--cron "0 13 5 * *" --durable look')
    clock.to("2031-05-05T13:00+00:00")
    for time, told in (("05-11T12:29", 0), ("05-11T12:31", 1), ("05-12T12:29", 1)):
        clock.to(f"2031-{time}+00:00")
        expire_tasks()
        assert (api.task(task)["status"], Delivery.objects.count()) == ("active", told)
    clock.to("2031-05-12T12:31+00:00")
    assert becomes(api, task, "stopped")["stop_reason"] == "expired"
    assert Delivery.objects.latest("id").text == chat.texts("system")[-1]
    assert api.task(durable)["status"] == "active"


def test_every_three_days_keeps_its_step_across_a_month_end(api, clock):
    clock.begin("2031-01-26T10:00+09:00")
    task = api.chat().loop("3d --durable --tz Asia/Tokyo look")
    assert fires(api, clock, task, 3) == [moment(f"2031-{day}T00:00+09:00") for day in ("01-29", "02-01", "02-04")]


@pytest.mark.parametrize(
    ("zone", "time", "expected"),
    [
        ("America/New_York", "30 2", ["03-08T02:30-05:00", "03-09T03:00-04:00", "03-10T02:30-04:00"]),
        ("America/New_York", "30 1", ["11-01T01:30-04:00", "11-02T01:30-04:00", "11-03T01:30-05:00"]),
        ("Europe/London", "30 1", ["03-29T01:30+00:00", "03-30T02:00+01:00", "03-31T01:30+01:00"]),
        ("Europe/London", "30 1", ["10-25T01:30+01:00", "10-26T01:30+01:00", "10-27T01:30+00:00"]),
        ("Australia/Lord_Howe", "15 2", ["10-04T02:15+10:30", "10-05T02:30+11:00", "10-06T02:15+11:00"]),
        ("Australia/Lord_Howe", "45 1", ["04-05T01:45+11:00", "04-06T01:45+11:00", "04-07T01:45+10:30"]),
    ],
)
def test_a_daily_time_fires_once_on_the_day_that_the_clocks_change(api, clock, zone, time, expected):
    clock.begin(f"2031-{expected[0][:6]}00:00{expected[0][-6:]}")
    task = api.chat().loop(f'--cron "{time} * * *" --tz {zone} look')
    assert fires(api, clock, task, 3) == [moment(f"2031-{each}") for each in expected]
    assert records(task, "missed") == []


def test_an_hourly_task_fires_in_both_passes_of_a_repeated_hour(api, clock):
    clock.begin("2031-11-02T00:10-04:00")
    task = api.chat().loop("1h --tz America/New_York look")
    expected = ["01:00-04:00", "01:00-05:00", "02:00-05:00"]
    assert fires(api, clock, task, 3) == [moment(f"2031-11-02T{each}") for each in expected]


def test_two_hours_of_downtime_give_one_catch_up_run_and_the_count_of_missed_slots(api, clock, server):
    clock.begin("2031-05-05T12:01:00+00:00")
    task = api.chat().loop("5m look")
    api.turn(task)
    server.stop_engine()
    clock.skip(hours=2)
    server.start_engine()
    assert api.turn(task, 2)["status"] == "completed"
    assert [each.wording["values"]["count"] for each in records(task, "missed")] == [24]
    assert (len(api.runs(task)), moment(api.task(task)["next_fire_at"])) == (2, moment("2031-05-05T14:05+00:00"))
