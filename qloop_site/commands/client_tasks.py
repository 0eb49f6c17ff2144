"""`qloop tasks`: the board, in a terminal."""

import re

import click

from qloop_site.commands.client_api import Json, Server, connected
from qloop_site.commands.client_output import next_fire, one_line, usage


class TaskCommands(click.Group):
    """`qloop tasks` alone lists, and options may stand before the subcommand."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        if name := next((word for word in words if word in self.commands), None):
            words.remove(name)
        lists = not name and "--help" not in words
        return super().parse_args(context, ["list", *words] if lists else [*filter(None, [name]), *words])


@click.group(cls=TaskCommands)
def tasks() -> None:
    """List, cap, pause, resume and delete the team's tasks. Alone, it lists them."""


@tasks.command("list")
@click.option("--status", type=click.Choice(["active", "paused", "stopped"]), help="Default: active and paused.")
@connected
def list_tasks(server: Server, status: str | None) -> None:
    """List the team's tasks."""
    found = list(server.every("/tasks", **({"status": status} if status else {})))
    if not found:
        server.out.result({"items": [], "count": 0}, "No tasks. Start one with `qloop loop 5m check the deploy`.")
    else:
        heads = ["ID", "STATUS", "SCHEDULE", "NEXT", "USAGE", "PROMPT"]
        server.out.table({"items": found, "count": len(found)}, [heads, *map(_row, found)])


def _row(task: Json) -> list[str]:
    prompt = one_line(task["prompt"], 60) or "(the task list)"
    status = task["stop_reason"] and f"stopped: {task['stop_reason']}"
    return [
        task["id"],
        status or ("cannot watch" if task["watch_fault"] and task["next_fire_at"] else task["status"]),
        task["schedule"],
        next_fire(task),
        usage(task),
        prompt,
    ]


def _task_path(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    if not re.fullmatch("[0-9a-f]{8}", value.lower()):
        raise click.BadParameter("A task's id is 8 hex digits. `qloop tasks` lists them.")
    return f"/tasks/{value.lower()}"


task_argument = click.argument("path", metavar="ID", callback=_task_path)


def _show(server: Server, task: Json) -> None:
    server.out.table(task, [_row(task)])
    if task["message"]:
        server.out.progress(task["message"], "yellow")


@tasks.command()
@task_argument
@click.option("--max-turns", metavar="N", help="The turn cap, or `none`.")
@click.option("--max-credits", metavar="X", help="The credit cap, or `none`.")
@connected
def cap(server: Server, path: str, **caps: str | None) -> None:
    """Set or clear a task's caps. A cap that is already used up stops the task."""
    given = {name: None if value.lower() == "none" else value for name, value in caps.items() if value is not None}
    if not given:
        raise click.UsageError("Give --max-turns, --max-credits or both.")
    _show(server, server.call("PATCH", path, given))


@tasks.command()
@task_argument
@connected
def pause(server: Server, path: str) -> None:
    """Pause a task."""
    _show(server, server.call("PATCH", path, {"paused": True}))


@tasks.command()
@task_argument
@connected
def resume(server: Server, path: str) -> None:
    """Resume a paused task."""
    _show(server, server.call("PATCH", path, {"paused": False}))


@tasks.command()
@task_argument
@connected
def delete(server: Server, path: str) -> None:
    """Stop a task for good, and cancel its run."""
    server.call("DELETE", path)
    _show(server, server.call("GET", path))
