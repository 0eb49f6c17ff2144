from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.scheduling.flags import FLAGS
from loops.scheduling.line import LineError, compose, parse, parse_credits, parse_turns, split_command, usage

NOW = datetime(2028, 5, 30, 14, 7, tzinfo=UTC)
URL = "https://status.example.org/api?x=1"


def read(rest, **options):
    return parse(f"/loop {rest}", **{"now": NOW, "time_zone": "UTC", "commands": {"standup"}, **options})


def refusal(rest, **options):
    with pytest.raises(LineError) as caught:
        read(rest, **options)
    return caught.value


@pytest.mark.parametrize(
    ("rest", "minutes", "prompt"),
    [
        ("10m tail the log", 10, "tail the log"),
        ("10mins tail", 10, "tail"),
        ("0.5h tail", 30, "tail"),
        ("2h60m tail", 180, "tail"),
        ("2days tail", 2880, "tail"),
        ("10m: tail", 10, "tail"),
        ("１０Ｍ\u3000查看日志", 10, "查看日志"),
        ("Every 15 Minutes, tail", 15, "tail"),
        ("every day tail", 1440, "tail"),
        ("tail every 3 hours.", 180, "tail"),
        ("tail every minute", 1, "tail"),
        ("tail ＥＶＥＲＹ\u3000４ｈ", 240, "tail"),
        ("every 2h tail every 5m", 120, "tail every 5m"),
        ("2h tail every 5m", 120, "tail every 5m"),
        ("every 2h", 120, ""),
        ("read every 5 reports", None, "read every 5 reports"),
        ("every second ticket needs a look", None, "every second ticket needs a look"),
        ("tail every 5m and tell me", None, "tail every 5m and tell me"),
        ('say "hello every 5m"', None, 'say "hello every 5m"'),
        ("5 servers need a look", None, "5 servers need a look"),
        ("3D print status", 4320, "print status"),
        ("", None, ""),
    ],
)
def test_the_interval_opens_or_closes_the_line(rest, minutes, prompt):
    loop = read(rest)
    assert (loop.timetable.interval_seconds, loop.prompt) == (minutes and minutes * 60, prompt)
    assert loop.timetable.mode == ("fixed" if minutes else "self_paced")


@pytest.mark.parametrize(
    ("typed", "rounded"),
    [
        ("1s", "1m"),
        ("61s", "2m"),
        ("400s", "6m"),
        ("1.2m", "1m"),
        ("8m", "10m"),
        ("11m", "12m"),
        ("44m", "30m"),
        ("45m", "1h"),
        ("89m", "1h"),
        ("1.5h", "2h"),
        ("7h", "8h"),
        ("18h", "1d"),
        ("35h", "1d"),
        ("36h", "2d"),
        ("2.4d", "2d"),
    ],
)
def test_an_uneven_interval_is_rounded_with_a_notice(typed, rounded):
    loop, exact = read(f"{typed} tail"), read(f"{rounded} tail")
    assert loop.timetable == exact.timetable
    assert f"{typed} was rounded to {rounded}" in loop.notices[0]
    assert exact.notices == ()


@pytest.mark.parametrize("typed", ["120s", "60m", "48h"])
def test_another_spelling_of_an_even_interval_gets_no_notice(typed):
    assert read(f"{typed} tail").notices == ()


@pytest.mark.parametrize(
    "flag",
    [
        "--max-turns 4",
        "--max-turns=4",
        '--max-turns "4"',
        "--Max-Turns ４",
        "－－ｍａｘ－ｔｕｒｎｓ＝４",
        "—max-turns 4",
        "–max–turns 4",
        "——max-turns\u30004",
        "--max-turns 4 --max-turns none",
    ],
)
def test_a_flag_may_be_typed_in_many_ways(flag):
    assert read(f"1h tail {flag} the log") == read("1h tail the log --max-turns 4")
    assert read(flag).max_turns == 4


@pytest.mark.parametrize(
    "prompt",
    [
        'what does "--max-turns 4" do',
        "what does “a --max-turns 4” do",
        "run `qloop --durable -p` again",
        "run ``a ` --durable`` again",
        "run\n```\nx --at noon `\n```",
        "cp -p a b",
        "curl --max-time 4 --max-retries 2 --max-tokens 9 --max-count 1 -- x",
        "it's  Ｆｕｌｌ\r\n\tand 'quoted'",
        "/var/log is full?",
        "/standup with details",
        "/STANDUP",
        "a — b",
    ],
)
def test_the_prompt_stays_as_typed(prompt):
    loop = read(f"1h {prompt}")
    assert (loop.prompt, loop.max_turns, loop.durable) == (prompt, None, False)


@pytest.mark.parametrize("prompt", ['the 5" disk', 'a lone " mark', "a lone ` mark", "don't"])
def test_a_mark_that_opens_no_quotation_does_not_hide_a_cap(prompt):
    loop = read(f"1h {prompt} --max-turns 4")
    assert (loop.prompt, loop.max_turns) == (prompt, 4)


@pytest.mark.parametrize("rest", ["one --tz UTC\ntwo", "one\n--tz UTC two", "one\n--tz UTC\ntwo"])
def test_taking_a_flag_out_keeps_the_line_break(rest):
    assert read(rest).prompt == "one\ntwo"


def test_text_that_no_database_stores_is_replaced():
    assert read("a\x00b\ud800").prompt == "a\ufffdb\ufffd"


@pytest.mark.parametrize(
    ("rest", "durable", "days"),
    [
        ("1h tail", False, 7),
        ("--durable 1h tail", True, None),
        ("-p 1h tail", True, None),
        ("1h -P tail", True, None),
        ("every 1 hour -p tail", True, None),
        ("tail every hour -p", True, None),
        ("1h tail -p --max-turns 2", True, None),
        ("1h --permanent tail", True, None),
        ("--durable 90d 1h tail", True, 90),
        ("1h tail --durable=90D", True, 90),
        ("1h --durable 90 days tail", True, 90),
        ("1h --durable 2d tail -p", True, 2),
        ("-p 1h --durable 2d tail", True, None),
    ],
)
def test_lifetime(rest, durable, days):
    loop = read(rest)
    assert (loop.prompt, loop.timetable.interval_seconds, loop.durable) == ("tail", 3600, durable)
    assert loop.expires_at == (days and NOW + timedelta(days=days))


def test_the_next_fires_end_at_the_expiry():
    assert [fire.day for fire in read("3d tail").next_fires()] == [2, 5]
    assert len(read("3d tail -p").next_fires(9)) == 9
    assert read("tail").next_fires() == []


@pytest.mark.parametrize(
    ("flags", "at"),
    [
        ("--at 18:00", "2028-05-30T18:00Z"),
        ("--at 14:07", "2028-05-31T14:07Z"),
        ("--at ９：０５ --tz asia/tokyo", "2028-05-31T00:05Z"),
        ("--at 2028-06-01T10:00:00.123+02:00", "2028-06-01T08:00:00.123Z"),
        ("--at 2028-06-01t10:00z", "2028-06-01T10:00Z"),
        ("--at 2028-06-01 10:00 --tz Europe/Paris", "2028-06-01T08:00Z"),
        ('--at "2028-06-01 10:00"', "2028-06-01T10:00Z"),
        ("--at 2029-03-11T02:30 --tz America/New_York --durable", "2029-03-11T07:00Z"),
    ],
)
def test_at_names_one_moment(flags, at):
    loop = read(f"{flags} ring")
    assert (loop.timetable.mode, loop.prompt, loop.next_fires()) == ("once", "ring", [datetime.fromisoformat(at)])


@pytest.mark.parametrize("value", ['"15 8 * * mon"', "“15 8 * * MON”", "'15  8 * * mon'", "‘１５ ８ ＊ ＊ mon’"])
def test_a_cron_line_takes_any_quotation_marks(value):
    loop = read(f"--cron {value} plan", time_zone="Europe/Berlin")
    assert (loop.timetable.cron, loop.prompt) == ("15 8 * * MON", "plan")
    assert loop.next_fires() == [datetime(2028, 6, 5, 6, 15, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("typed", "select"),
    [("#state", "#state"), ('"main .row"', "main .row"), ('"a[title="x y"]"', 'a[title="x y"]'), ("a[?b=='c']",) * 2],
)
def test_watch_select_and_notify_keep_their_values(typed, select):
    loop = read(f"5m --watch={URL} --select {typed} --notify “Night Desk” explain")
    assert (loop.watch_url, loop.select, loop.notify, loop.prompt) == (URL, select, "Night Desk", "explain")


@pytest.mark.parametrize(
    ("rest", "word", "cause"),
    [
        ("0s tail", "0s", "longer than zero"),
        ("-5m tail", "-5m", "longer than zero"),
        ("tail every 0 hours", "0 hours", "longer than zero"),
        ("99999d tail", "99999d", "too long"),
        ("10 minutes tail", "10 minutes", "one word"),
        ("tail --max-turns", "--max-turns", "needs a value"),
        ("tail --notify --max-turns 2", "--notify", "needs a value"),
        ("--max-turns= 2 tail", "--max-turns=", "needs a value"),
        ("tail --max-turns 2.0", "--max-turns 2.0", "whole number"),
        ("tail --max-turns 99999999999", "--max-turns 99999999999", "whole number"),
        ("tail --max-credits 0", "--max-credits 0", "above 0"),
        ("tail --max-credits NaN", "--max-credits NaN", "above 0"),
        ("tail --max-credits 1,5", "--max-credits 1,5", "above 0"),
        ("tail --max-credits 9999999999999", "--max-credits 9999999999999", "at most"),
        ("tail --max-credits 0.0000001", "--max-credits 0.0000001", "six decimals"),
        ("tail --max-credit 2", "--max-credit", "--max-credits?"),
        ("tail --max_turns=2", "--max_turns=2", "--max-turns?"),
        ("tail --max-truns 2", "--max-truns", "--max-turns?"),
        ("tail -max-turns 2", "-max-turns", "--max-turns?"),
        ("tail --max turns 2", "--max turns", "--max-turns?"),
        ("tail --credits 2", "--credits", "--max-credits?"),
        ("查看日志--max-turns 2", "查看日志--max-turns", "would be lost"),
        ("tail --durable 0d", "--durable 0d", "not a lifetime"),
        ("tail --durable=5m", "--durable=5m", "not a lifetime"),
        ("tail --permanent=5d", "--permanent=5d", "takes no value"),
        ("tail --tz Mars/Olympus", "--tz Mars/Olympus", "no time zone"),
        ("--cron 0 9 * * * tail", "--cron 0", "five fields"),
        ('--cron "0 0 9 * * *" tail', '--cron "0 0 9 * * *"', "five fields"),
        ('--cron "0 9 * * * tail', '--cron "0', "never closed"),
        ('--cron "0 25 * * *" tail', '--cron "0 25 * * *"', "never fire"),
        ('--cron "0 0 30 2 *" tail -p', '--cron "0 0 30 2 *"', "never fire"),
        ('--cron "0 0 */31 * 1#5" tail -p', '--cron "0 0 */31 * 1#5"', "never fire"),
        ('--cron "0 0 1 1 *" tail', '--cron "0 0 1 1 *"', "--durable"),
        ("--at 2028-08-01 tail --durable 9d", "--durable 9d", "expire before"),
        ("--at 2028-05-30T14:07Z tail", "--at 2028-05-30T14:07Z", "in the past"),
        ("--at 24:30 tail", "--at 24:30", "not a time"),
        ("--at 9:30 pm tail", "--at 9:30 pm", "24-hour"),
        ("--at 9999-12-31 tail -p", "--at 9999-12-31", "days away"),
        ('--cron "0 9 * * *" --at 10:00 tail', "--at 10:00", "two schedules"),
        ('5m --cron "0 9 * * *" tail', "5m", "two schedules"),
        ("--at 10:00 tail every hour", "every hour", "two schedules"),
        (f"--watch {URL} tail", f"--watch {URL}", "needs an interval"),
        (f"--at 10:00 --watch {URL} tail", f"--watch {URL}", "needs an interval"),
        ("5m --watch example.org tail", "--watch example.org", "not a web address"),
        ("5m --watch ftp://example.org tail", "--watch ftp://example.org", "not a web address"),
        ("5m --watch http://[oops tail", "--watch http://[oops", "not a web address"),
        ("5m --select main tail", "--select main", "needs --watch"),
        ("5m /LOOP 1m tail", "/LOOP", "inside a loop"),
        ("5m /retro now", "/retro", "saved prompts"),
    ],
)
def test_a_refusal_points_at_the_word_and_shows_a_line_that_works(rest, word, cause):
    error = refusal(rest)
    assert (error.word, error.position) == (word, f"/loop {rest}".index(word))
    assert cause in error.message
    assert word in error.message or cause == "expire before"
    assert error.example in error.message
    assert parse(error.example, now=NOW, time_zone="UTC").prompt


@pytest.mark.parametrize(
    ("rest", "mended"),
    [
        ("10 minutes tail the log", "10m tail the log"),
        ("1h tail --max-turn 4", "1h tail --max-turns 4"),
        ("1h tail --maxcredits=2.5", "1h tail --max-credits 2.5"),
        ("--at 2028-08-01 ring", "--at 2028-08-01 --durable ring"),
    ],
)
def test_the_line_that_works_is_the_persons_own_where_it_can_be(rest, mended):
    assert refusal(rest).example == f"/loop {mended}"


def test_the_prompt_limit_counts_bytes():
    assert len(read("1h " + "x" * 102_400).prompt) == 102_400
    for prompt in ("x" * 102_401, "語" * 35_000, "x " * 500_000):
        assert "100 KB" in refusal(f"1h {prompt}").message
        assert len(refusal("1h", prompt=prompt).message) < 300


def test_a_line_opens_with_the_command():
    assert parse("  ／ＬＯＯＰ\u30001h tail", now=NOW, time_zone="UTC") == read("1h tail")
    with pytest.raises(LineError, match="starts with /loop"):
        parse("/looping 1h tail", now=NOW, time_zone="UTC")


def test_an_unknown_zone_or_an_absurd_present_is_refused():
    with pytest.raises(Refusal, match="Nowhere"):
        read("1h tail", time_zone="Nowhere")
    assert "9999" in refusal("1h tail", now=datetime.max.replace(tzinfo=UTC)).message


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/help", ("help", "")),
        (" /Babysit-PRs  a\nb ", ("babysit-prs", "a\nb ")),
        ("／ｃｌｏｓｅ", ("close", "")),
        ("/日报 今天", ("日报", "今天")),
        ("/usr/bin is odd", None),
        ("/notes.txt", None),
        ("/ 2", None),
        ("say /help", None),
    ],
)
def test_split_command(text, command):
    assert split_command(text) == command


def test_the_cap_editors_read_what_the_flags_read():
    assert (parse_turns(" １２ "), str(parse_credits("20.500000000")), str(parse_credits("100"))) == (12, "20.5", "100")
    for parser in (parse_turns, parse_credits):
        for text in ("", "0", "-2", "1e3", "9" * 5000):
            with pytest.raises(LineError):
                parser(text)


def test_the_usage_names_every_flag_and_its_examples_work():
    assert all(flag.name in usage() for flag in FLAGS)
    examples = [line for line in usage().splitlines() if line.startswith("/loop")]
    assert len(examples) == 3
    for example in examples + [flag.example for flag in FLAGS]:
        assert parse(example, now=NOW, time_zone="UTC").prompt


def test_a_form_composes_a_line_that_reads_the_same():
    line = compose(prompt="tail", cron="0 9 * * *", time_zone="Asia/Seoul", max_credits=" 2.5", durable="30d")
    assert line == '/loop --cron "0 9 * * *" --tz Asia/Seoul --max-credits 2.5 --durable 30d tail'
    assert compose(prompt="tail", interval="10 minutes", durable="forever") == "/loop every 10 minutes --durable tail"


@pytest.mark.parametrize(
    "fields", [{"interval": "soon"}, {"interval": "5m -p"}, {"durable": "1h"}, {"max_turns": "2 --durable"}]
)
def test_a_bad_form_field_is_refused_and_never_spills_into_another(fields):
    with pytest.raises(LineError):
        parse(compose(prompt="tail", **fields), now=NOW, time_zone="UTC", prompt="tail")


def test_a_prompt_given_apart_is_still_checked():
    assert "inside a loop" in refusal("1h", prompt="/loop tail").message
    assert refusal("1h stray", prompt="tail").word == "stray"


PIECES = [
    *(piece for flag in FLAGS for piece in (flag.name, flag.typed, f"{flag.name}=", *flag.aliases)),
    *("5m", "0", "7", "1.5h", "30d", "every", "minutes", "/loop", "/x", "9:30", "pm", "2030-01-01", "--max-turn"),
    *('"', "“", "”", "`", "```", "'", "—", "=", "\n", "*", "9" * 30, "²", "٣"),
]
piece = st.sampled_from(PIECES) | st.text(st.characters(), max_size=4)
jumble = st.lists(st.tuples(piece, st.sampled_from([" ", " ", " ", ""])).map("".join), max_size=8).map("".join)


@settings(max_examples=600)
@given(jumble)
def test_any_line_is_read_or_refused_with_an_example_that_works(rest):
    try:
        loop = read(rest)
    except LineError as error:
        found = f"/loop {rest}"[error.position :][: len(error.word)]
        assert error.word
        assert all(a == b or b == "\ufffd" for a, b in zip(found, error.word, strict=True))
        parse(error.example, now=NOW, time_zone="UTC", commands={"standup"})
    else:
        assert loop.timetable.runs_at_once or loop.next_fires()
        assert loop.timetable.in_words()


@given(st.data(), st.sampled_from(["2h tail the log", "tail the log every 2 hours", "every 2h tail the log"]))
def test_flags_give_the_same_result_wherever_they_stand(data, rest):
    flags = [
        "--max-turns 4",
        "--max-credits=1.5",
        "--durable 9d",
        "--tz Asia/Dubai",
        f"--watch {URL}",
        '--notify "a b"',
    ]
    words = rest.split()
    for flag in flags:
        words.insert(data.draw(st.integers(0, len(words))), flag)
    assert read(" ".join(words)) == read(" ".join([rest, *flags]))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00", exclude_categories=["Pd", "Sm"])))
def test_a_prompt_without_dashes_survives_exactly(middle):
    prompt = f"start{middle}end"
    assert read(f"--max-turns 2 1h {prompt} --max-credits 3").prompt == prompt


value = st.text("ab \"'“”-=.[]#", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=200)
@given(jumble, value, value, st.sampled_from(["", "forever", "30d"]))
def test_a_forms_values_come_back_whatever_they_hold(text, select, notify, durable):
    prompt = text.replace("\x00", "").encode(errors="ignore").decode()
    if split_command(prompt) or not prompt.strip():
        prompt = f"30d {prompt}"
    line = compose(
        prompt=prompt, interval="2h", max_credits="1.5", durable=durable, watch_url=URL, select=select, notify=notify
    )
    loop = parse(line, now=NOW, time_zone="UTC", prompt=prompt)
    assert (loop.prompt, loop.select, loop.notify, loop.watch_url) == (prompt, select, notify, URL)
    assert (loop.timetable.interval_seconds, loop.max_turns, loop.max_credits) == (7200, None, Decimal("1.5"))
    assert loop.expires_at == {"": NOW + timedelta(7), "forever": None, "30d": NOW + timedelta(30)}[durable]
