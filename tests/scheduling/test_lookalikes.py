from datetime import UTC, datetime

import pytest

from loops.scheduling.line import parse


def read(rest):
    return parse(f"/loop {rest}", now=datetime(2031, 5, 5, tzinfo=UTC), time_zone="UTC")


@pytest.mark.parametrize(
    ("rest", "word"),
    [
        ("1w tidy the backlog", "1w"),
        ("2 weeks tidy the backlog", "2 weeks"),
        ("5分钟 检查部署", "5分钟"),
        ("５分钟检查部署", "5分钟"),
        ("每10分钟检查部署", "每10分钟"),
        ("5m检查部署", "5m"),
        ("5分ごとにデプロイを確認", "5分ごと"),
        ("tidy the backlog every week.", "every week"),
        ("check the deploy every five minutes", "every five minutes"),
        ("Daily summarise the alerts", "daily"),
    ],
)
def test_a_schedule_that_is_read_as_prompt_text_gets_a_notice(rest, word):
    line = read(rest)
    assert (line.timetable.mode, line.prompt) == ("self_paced", rest)
    assert line.notices[0].startswith(f"“{word}”") and "self-paced" in line.notices[0]


@pytest.mark.parametrize(
    "rest",
    [
        "check every PR",
        "3 workers are stuck",
        "read the weekly report",
        "十分重要的检查",
        "1d tidy up every week",
        "push --force --all",
    ],
)
def test_other_prompts_get_none(rest):
    assert read(rest).notices == ()


@pytest.mark.parametrize(("typed", "meant"), [("--notfy ops", "--notify"), ("--Durible", "--durable")])
def test_a_misspelt_flag_stays_in_the_prompt_with_a_notice(typed, meant):
    line = read(f"5m check {typed}")
    assert (line.prompt, line.notices[0].endswith(f"Did you mean {meant}?")) == (f"check {typed}", True)
