import re
from datetime import UTC, datetime
from pathlib import Path

from loops.scheduling.flags import FLAGS
from loops.scheduling.line import parse
from tests.scheduling.tasks import notifier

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
    return parse(line, now=NOW, time_zone="UTC")


def test_every_example_in_the_docs_makes_a_task_that_runs(api, web):
    """The stand-in site takes the place of every host."""
    chat, lines = api.chat(), {re.sub(r"https?://[^/\s]+", web.url, line) for _page, line in examples()}
    shown = " ".join(lines)
    for name in set(re.findall(r"--notify (\w+)", shown)):
        notifier(api, web, name)
    for name in set(re.findall(r"(?<!\S)/(\w+)(?!\S)", shown)) - {"loop"}:
        api.post("/prompts", name=name, text="Look around.")
    api.ok("PUT", "/task-list", json={"text": "- Look around."})
    for line in sorted(lines):
        task = chat.send(line)["task"]
        assert not re.search(r"(?:^|\s)--\w", re.sub(r'`[^`]*`|"[^"]*"', "", task["prompt"])), line
        if task["mode"] in ("cron", "once"):
            api.fire(task, force=True)
        assert api.turn(task)["status"] == "completed", line
        api.ok("DELETE", f"/tasks/{task['id']}")


def test_the_manual_has_an_example_of_every_flag():
    shown = " ".join(line for page, line in examples() if page == "loop.md")
    assert [flag.name for flag in FLAGS if flag.name not in shown] == []


def test_the_manuals_rounding_examples_are_true():
    pairs = re.findall(r"`(\w+)` → `(\w+)`", MANUAL)
    assert pairs
    for typed, rounded in pairs:
        assert f"rounded to {rounded}," in read(f"/loop {typed} check").notices[0]
