import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from loops.scheduling.flags import FLAGS
from loops.scheduling.line import parse

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "loop.md").read_text(encoding="utf-8")
NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
# On a line of its own, in backticks, or as a string in JSON or a shell command.
EXAMPLE = re.compile(r"""^ *(/loop .+)$|`(/loop [^`\n]+)`|"(/loop (?:\\.|[^"\\\n])+)"|'(/loop [^'\n]+)'""", re.M)


def examples():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        for match in EXAMPLE.finditer(page.read_text(encoding="utf-8")):
            line = match[match.lastindex].replace('\\"', '"')
            if "[interval]" not in line:
                yield page.name, line


def read(line):
    saved_prompts = re.findall(r"/([\w-]+)", line)
    return parse(line, now=NOW, time_zone="UTC", commands=saved_prompts)


@pytest.mark.parametrize(("page", "line"), list(examples()))
def test_an_example_in_the_docs_is_read_with_no_flag_left_in_its_prompt(page, line):
    assert not re.search(r"(?:^|\s)--\w", re.sub(r'`[^`]*`|"[^"]*"', "", read(line).prompt))


def test_the_manual_has_an_example_of_every_flag():
    shown = " ".join(line for page, line in examples() if page == "loop.md")
    assert [flag.name for flag in FLAGS if flag.name not in shown] == []


def test_the_manuals_flag_table_is_the_parsers():
    table = MANUAL.split("### Flags")[1].split("\n\n")[1].splitlines()[2:]
    assert [[cell.strip() for cell in row.strip("|").split("|")] for row in table] == [
        [f"`{flag.name} {flag.value}`", ", ".join(f"`{alias}`" for alias in flag.aliases), str(flag.help)]
        for flag in FLAGS
    ]


def test_the_manuals_rounding_examples_are_true():
    pairs = re.findall(r"`(\w+)` → `(\w+)`", MANUAL)
    assert pairs
    for typed, rounded in pairs:
        assert f"rounded to {rounded}," in read(f"/loop {typed} check").notices[0]
