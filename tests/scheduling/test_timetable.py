from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.scheduling.timetable import Timetable, zone

NEW_YORK, LONDON, LORD_HOWE = "America/New_York", "Europe/London", "Australia/Lord_Howe"
# The moments at which the clocks jump. Havana and Santiago lose or repeat a midnight.
CHANGES = [
    (name, datetime.fromisoformat(moment))
    for name, moments in {
        NEW_YORK: ("2025-03-09T07:00Z", "2025-11-02T06:00Z"),
        LONDON: ("2025-03-30T01:00Z", "2025-10-26T01:00Z"),
        LORD_HOWE: ("2025-10-04T15:30Z", "2025-04-05T15:00Z"),
        "America/Havana": ("2025-03-09T05:00Z", "2025-11-02T05:00Z"),
        "America/Santiago": ("2025-09-07T04:00Z", "2025-04-06T03:00Z"),
    }.items()
    for moment in moments
]
MINUTES = [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 4320]
CRONS = ["30 1,2 * * *", "0 0 * * *", "*/20 0-3 * * *", "45 * * * *", "0 */2 * * 0", "0,30 0,2,23 * * 6"]


def timetable(schedule, created="2025-01-01T00:00", name="UTC"):
    """A number is an interval in minutes, a string a cron line. `created` is local unless it is a datetime."""
    if isinstance(created, str):
        created = datetime.fromisoformat(created).replace(tzinfo=zone(name))
    if isinstance(schedule, int):
        return Timetable("fixed", name, created, interval_seconds=schedule * 60)
    return Timetable("cron", name, created, cron=schedule)


def slots(table, count):
    found = [table.first_fire()]
    while len(found) < count:
        found.append(table.next_after(found[-1]))
    return found


def shown(table, count, form="%H:%M"):
    return " ".join(slot.astimezone(zone(table.time_zone)).strftime(form) for slot in slots(table, count))


@pytest.mark.parametrize(
    ("minutes", "created", "first"),
    [
        (10, "08:00:00", "01 08:10"),
        (10, "08:05:00", "01 08:10"),
        (10, "08:05:00.001", "01 08:20"),
        (1440, "11:00", "02 00:00"),
        (1440, "13:00", "03 00:00"),
        (2880, "23:59", "03 00:00"),
    ],
)
def test_a_slot_within_half_an_interval_of_the_first_run_is_left_out(minutes, created, first):
    assert shown(timetable(minutes, f"2025-07-01T{created}", "Asia/Kathmandu"), 1, "%d %H:%M") == first


def test_days_count_from_the_local_day_of_creation_across_month_ends():
    table = timetable(4320, "2028-02-24T01:00", "Pacific/Auckland")
    assert shown(table, 3, "%m-%dT%H") == "02-27T00 03-01T00 03-04T00"


@pytest.mark.parametrize(
    ("schedule", "name", "created", "times"),
    [
        (30, NEW_YORK, "2025-03-09T01:00", "01:30 03:00 03:30"),
        (30, NEW_YORK, "2025-11-02T00:30", "01:00 01:30 01:00 01:30 02:00"),
        (120, NEW_YORK, "2025-03-08T22:00", "00:00 03:00 04:00"),
        (60, LONDON, "2025-03-29T23:00", "00:00 02:00 03:00"),
        (60, LONDON, "2025-10-26T00:00", "01:00 01:00 02:00"),
        (15, LORD_HOWE, "2025-10-05T01:30", "01:45 02:30 02:45"),
        (15, LORD_HOWE, "2025-04-06T01:15", "01:30 01:45 01:30 01:45 02:00"),
        (60, LORD_HOWE, "2025-04-06T00:00", "01:00 02:00 03:00"),
        (120, LORD_HOWE, "2025-10-04T22:00", "00:00 02:30 04:00"),
        (1440, "America/Havana", "2025-03-07T09:00", "00:00 01:00 00:00"),
        (1440, "America/Santiago", "2025-09-05T09:00", "00:00 01:00 00:00"),
        ("30 2 * * *", NEW_YORK, "2025-03-08T00:00", "02:30 03:00 02:30"),
        ("15 2 * * *", LORD_HOWE, "2025-10-04T00:00", "02:15 02:30 02:15"),
        ("0,30 2,3 * * *", NEW_YORK, "2025-03-09T00:00", "03:00 03:30 02:00"),
        ("*/30 1 * * *", LONDON, "2025-10-26T00:00", "01:00 01:30 01:00 01:30"),
    ],
)
def test_slots_around_a_clock_change(schedule, name, created, times):
    assert shown(timetable(schedule, created, name), len(times.split())) == times


@pytest.mark.parametrize(("name", "change"), CHANGES)
def test_a_daily_time_fires_once_a_day_through_a_clock_change(name, change):
    where = zone(name)
    assert (change - timedelta(seconds=1)).astimezone(where).utcoffset() != change.astimezone(where).utcoffset()
    for schedule in (1440, "0 0 * * *", "30 0 * * *", "45 1 * * *", "15 2 * * *", "30 23 * * *"):
        days = [slot.astimezone(where).date() for slot in slots(timetable(schedule, change - timedelta(3), name), 6)]
        assert {later - earlier for earlier, later in pairwise(days)} == {timedelta(1)}


@given(st.sampled_from(CHANGES), st.sampled_from(MINUTES[:12]), st.integers(-7200, 3600))
def test_an_hourly_or_faster_task_fires_whenever_the_clock_shows_a_slot(change, minutes, seconds):
    name, jump = change
    moment = jump + timedelta(seconds=seconds)
    expected = moment.replace(second=0) + timedelta(minutes=1)
    while expected.astimezone(zone(name)).minute % minutes:
        expected += timedelta(minutes=1)
    assert timetable(minutes, name=name).next_after(moment) == expected


@given(st.sampled_from(CHANGES), st.sampled_from(MINUTES), st.integers(-2000, 2000))
def test_slots_increase_and_are_evenly_spaced_on_the_local_clock(change, minutes, offset):
    name, jump = change
    found = slots(timetable(minutes, jump + timedelta(minutes=offset), name), 8)
    for earlier, later in pairwise(found):
        assert earlier < later
        assert later.tzinfo is UTC
        if not earlier <= jump <= later:
            assert later.astimezone(zone(name)) - earlier.astimezone(zone(name)) == timedelta(minutes=minutes)


@given(st.sampled_from(CHANGES), st.sampled_from(MINUTES[6:] + CRONS), st.integers(-3000, 90), st.integers(0, 5000))
def test_counting_agrees_with_walking(change, schedule, start, length):
    name, jump = change
    table, after = timetable(schedule, name=name), jump + timedelta(minutes=start)
    until, slot, walked = after + timedelta(minutes=length), after, 0
    while (slot := table.next_after(slot)) <= until:
        walked += 1
    assert table.count_between(after, until) == walked


@pytest.mark.parametrize(("schedule", "count"), [(1, 525_600), ("* * * * *", 525_600), ("0 9 * * 1-5", 261)])
def test_a_year_of_downtime_is_counted_exactly(schedule, count):
    table = timetable(schedule, name=NEW_YORK)
    assert table.count_between(table.created_at, table.created_at.replace(year=2026)) == count


def test_a_cron_line_that_only_names_skipped_times_never_fires():
    assert timetable("*/30 2 8-14 3 */7", name=NEW_YORK).first_fire() is None


def test_a_one_off_has_one_slot_and_a_self_paced_task_none():
    created = datetime(2025, 1, 1, tzinfo=UTC)
    at = created + timedelta(milliseconds=1500)
    once, paced = Timetable("once", "Asia/Tokyo", created, at=at), Timetable("self_paced", "UTC", created)
    assert (once.first_fire(), once.next_after(at), once.runs_at_once) == (at, None, False)
    assert (once.count_between(created, at), once.count_between(at, at + timedelta(1))) == (1, 0)
    assert (paced.first_fire(), paced.count_between(created, at), paced.runs_at_once) == (None, 0, True)
    assert once.fires_per_day() is paced.fires_per_day() is None
    assert once.in_words() == "Once, at 2025-01-01 09:00 (Asia/Tokyo)"


@pytest.mark.parametrize(
    ("schedule", "rate"), [(5, 288), (2880, 0.5), ("0 9,17 * * 1-5", 10 / 7), ("0 0 1 * *", 0.033)]
)
def test_fires_per_day(schedule, rate):
    assert timetable(schedule).fires_per_day() == pytest.approx(rate, abs=0.001)


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (1, "Every minute"),
        (20, "Every 20 minutes"),
        (360, "Every 6 hours (UTC)"),
        (4320, "Every 3 days at midnight (UTC)"),
        ("0 9 * * 1-5", "At 09:00, Monday to Friday (UTC)"),
        ("30 8,20 * * 0,6", "At 08:30, 20:30, on Saturday, Sunday (UTC)"),
        ("*/15 9-17 * * *", "Every 15 minutes from 09:00 to 17:45, every day (UTC)"),
        ("*/5 * * * 7", "Every 5 minutes, on Sunday (UTC)"),
        ("0 6 1,15 1,7 *", "At 06:00, on day 1, 15 of the month, in January, July (UTC)"),
        ("0 6 L * *", "At 06:00, on the last day of the month (UTC)"),
        ("0 6 1-31 * 1", "At 06:00, every day (UTC)"),
        ("0 6 13 * 5", "On the cron schedule 0 6 13 * 5 (UTC)"),
        ("0 6 * * 1#2", "On the cron schedule 0 6 * * 1#2 (UTC)"),
        ("*/7 * * * *", "On the cron schedule */7 * * * * (UTC)"),
    ],
)
def test_in_words(schedule, words):
    assert timetable(schedule).in_words() == words


def test_a_cron_line_is_put_in_the_readers_language():
    with translation.override("ja"):
        assert "水曜日" in timetable("0 9 * * 3").in_words()


def test_a_zone_is_found_in_any_letter_case():
    assert zone(" america/new_YORK ").key == NEW_YORK
    assert zone("utc").key == "UTC"


@pytest.mark.parametrize("name", ["", "Asia", "Asia/Atlantis", "localtime", "../UTC", "a\x00"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(Refusal, match="not a time zone"):
        zone(name)
