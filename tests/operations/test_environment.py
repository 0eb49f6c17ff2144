import re
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from qloop_site.environment import Environment, read_environment

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("QLOOP_MAX_RUNS_AT_ONCE", "many"),
        ("QLOOP_MAX_LIVE_TASKS", "0"),
        ("QLOOP_PUBLIC_URL", "qloop.example"),
        ("QLOOP_PUBLIC_URL", "https://example.com/qloop"),
        ("QLOOP_TRUSTED_PROXIES", "my-proxy"),
        ("QLOOP_LOG_LEVEL", "loud"),
        ("DATABASE_URL", "mysql://ada:hunter2@localhost/qloop"),
        ("DATABASE_URL", "postgres://ada:hunter2/x@localhost/qloop"),
        ("REDIS_URL", "localhost:6379"),
    ],
)
def test_a_bad_setting_is_named_without_its_password(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=f"^{name}: ") as refusal:
        read_environment()
    assert "hunter2" not in str(refusal.value)


def test_settings_are_read_as_people_type_them(monkeypatch):
    typed = {
        "QLOOP_PUBLIC_URL": " HTTPS://Qloop.Example:443/\r",
        "QLOOP_LOG_LEVEL": "DEBUG",
        "QLOOP_MAX_LIVE_TASKS": "",
    }
    for name, value in typed.items():
        monkeypatch.setenv(name, value)
    assert [getattr(read_environment(), name) for name in typed] == ["https://qloop.example", "debug", 1000]


def test_the_manual_lists_exactly_the_variables_that_the_code_reads():
    source = "".join(
        path.read_text() for app in ("qloop_site", "loops", "studio") for path in (ROOT / app).rglob("*.py")
    )
    read = {*Environment.model_fields, *re.findall(r'"((?:QLOOP|OPENAI)_[A-Z_]+)"', source)}
    rows = dict(re.findall(r"^\| `([A-Z_]+)` \| (.*?) \|", (ROOT / "docs/production.md").read_text(), re.MULTILINE))
    assert set(rows) == read
    for name, field in Environment.model_fields.items():
        if not field.default_factory and field.default not in ("", None):
            assert rows[name] == f"`{str(field.default).lower()}`"
