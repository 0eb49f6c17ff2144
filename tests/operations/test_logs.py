import io
import json
import logging

import pytest

from qloop_site.logs import Lines, Repeats
from tests.stand_ins.model import finalizes


@pytest.fixture
def lines(monkeypatch):
    """What qloop has logged so far."""
    monkeypatch.setenv("OPENAI_API_KEY", "key-from-the-environment")
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Lines(as_json=True))
    handler.addFilter(Repeats())
    logging.getLogger("loops").addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.getLogger("loops").removeHandler(handler)


def test_a_runs_end_is_one_line_with_its_run_and_task(api, server, lines):
    task = api.chat(finalizes()).loop("1h check")
    run = api.turn(task)
    server.stop_engine()
    assert [(line["run"], line["task"]) for line in lines() if "ended" in line["message"]] == [(run["id"], task["id"])]


@pytest.mark.parametrize(
    "text",
    [
        "Internal Server Error: /hooks/{}",
        "Forbidden (CSRF cookie not set.): /setup/{}",
        "Not Found: /join/{}",
        "POST https://hooks.example/services/{} failed",
        "GET https://api.example?key={} failed",
        "postgres://qloop:{}@db:5432/qloop is away",
        "Unparseable URL tgram://{}/42",
        "Authorization: Bearer {}",
        "the token ql_{}",
    ],
)
def test_a_secret_is_in_neither_the_message_nor_the_traceback(lines, text):
    secret = "Zx9-k2_Qw8Lm4Rt7Yu1p"
    fault = ValueError(text.format(secret) + " key-from-the-environment")
    logging.getLogger("loops").error("%s", fault, exc_info=fault)
    (line,) = lines()
    assert line["message"].startswith(text[:6]) and "ValueError" in line["traceback"]
    assert secret not in str(line) and "key-from" not in str(line)


def test_a_warning_that_repeats_is_counted_and_not_repeated(lines, time_machine):
    time_machine.move_to("2030-01-01")
    for _ in range(50):
        logging.getLogger("loops").warning("The disk is full")
    time_machine.shift(11)
    logging.getLogger("loops").warning("The disk is full")
    assert [line.get("repeats") for line in lines()] == [None, 49]
