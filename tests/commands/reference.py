"""Writes the reference in docs/command-line.md from the commands: `uv run python -m tests.commands.reference`."""

from pathlib import Path

import click

from qloop_site.command import main

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"
HEADING = "## Reference\n"


def sections(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name, terminal_width=110, max_content_width=110)
        yield f"\n### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        if isinstance(command, click.Group):
            yield from sections(command, context)


def fresh_page():
    written = PAGE.read_text("utf-8").partition(HEADING)[0]
    return written + HEADING + "".join(sections(main, click.Context(main, info_name="qloop")))


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), "utf-8")
