"""The commands that talk to a server through its API."""

import re
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import click

from qloop_site.commands.client_api import Failure, Json, Server, connected
from qloop_site.commands.client_following import TASK_LIST, Loop, follow_run, on_leaving, read_task_list, show_ending
from qloop_site.commands.client_output import counted
from qloop_site.commands.client_tasks import tasks

commands = click.Group(commands=[tasks])
MAX_IMPORT_BYTES = 100 * 2**20
_NO_PROMPT = f"Give a prompt, as in `qloop loop 5m check the deploy`, or write a task list in {TASK_LIST}."
_HOLDS = {"lorebook": ("entry", "entries"), "character": ("lore entry", "lore entries"), "chat": ("message",)}
_TAKE_TEXT = ("--at", "--cron", "--notify", "--select", "--tz", "--watch")


profile_option = click.option("--profile", metavar="NAME", help="The profile to run. Default: the team's.")


def _loop_line(words: tuple[str, ...]) -> str:
    """The shell took the quotes off values such as a cron line, and /loop needs them back."""

    def quoted(value: str) -> str:
        opens = value.startswith(tuple("\"'`"))
        if value[0] == value[-1] if opens else len(value.split()) < 2:
            return value
        return next((f"{mark}{value}{mark}" for mark in "\"'`" if mark not in value), f"«{value}»")

    line = ["/loop"]
    for before, word in pairwise(("", *words)):
        flag, equals, value = word.partition("=")
        if before.lower() in _TAKE_TEXT:
            line.append(quoted(word))
        else:
            line.append(f"{flag}={quoted(value)}" if equals and flag.lower() in _TAKE_TEXT else word)
    return " ".join(line)


@commands.command(context_settings={"ignore_unknown_options": True})
@click.argument("line", nargs=-1, type=click.UNPROCESSED)
@profile_option
@connected
def loop(server: Server, line: tuple[str, ...], profile: str | None) -> None:
    """Run a /loop line, and show each run as it happens.

    LINE is what follows /loop in a chat, flags included: `qloop loop 5m check the deploy --max-turns 3`.
    With no prompt, each run follows .qoder/loop.md. Ctrl-C closes the chat, which ends a task that is not durable.

    \b
    Flags of the line:
      --max-turns N    --durable [Nd]  --cron "EXPR"  --watch URL
      --max-credits X  --notify NAME   --at TIME      --select EXPR  --tz ZONE
    """
    text = _loop_line(line)
    has_prompt = server.call("POST", "/tasks/preview", {"text": text})["prompt"]
    task_list = "" if has_prompt else read_task_list()
    chat = server.new_chat(profile)
    with on_leaving(lambda: server.call("POST", f"/chats/{chat}/close")):
        server.call("POST", f"/chats/{chat}/heartbeat")  # from here on, a killed terminal ends the task
        sent = _send_first(server, chat, {"text": text, "task_list": task_list}, _NO_PROMPT)
    following = Loop(server, sent["task"], task_list)
    with on_leaving(following.leave):
        server.out.result({"type": "task", "task": sent["task"], "notices": sent["notices"]})
        for notice in sent["notices"]:
            server.out.progress(notice, "yellow")
        server.out.progress(f"Task {sent['task']['id']}: {sent['task']['schedule']}. Press Ctrl-C to leave.", "cyan")
        ended_well = following.follow()
    following.leave()
    raise SystemExit(0 if ended_well else 1)


def _send_first(server: Server, chat: int, message: Json, otherwise: str) -> Json:
    """A new chat's first message. One that starts nothing leaves no empty chat behind."""
    try:
        sent = server.call("POST", f"/chats/{chat}/messages", message)
        if sent["run"] or sent["task"]:
            return sent
        raise Failure("nothing_to_run", f"Nothing was started. {otherwise}")
    except Failure as failure:
        if failure.code != "unreachable":  # otherwise it may have started
            with suppress(Failure):
                server.call("DELETE", f"/chats/{chat}")
        raise


@commands.command()
@click.argument("text", nargs=-1, required=True)
@profile_option
@connected
def ask(server: Server, text: tuple[str, ...], profile: str | None) -> None:
    """Run the agent once, and print its answer.

    A TEXT of `-` is read from standard input. The exit code is 0 only if the run completed.
    """
    question = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == ("-",) else " ".join(text)
    if re.match(r"[\s\ufeff\u200b]*/loop(\s|$)", normalize("NFKC", question).lower()):
        raise Failure("invalid", "`qloop ask` runs once. For a loop, use `qloop loop`.")
    run_id = _send_first(server, server.new_chat(profile), {"text": question}, "That command is for a chat.")["run"]
    with on_leaving(lambda: server.call("POST", f"/runs/{run_id}/cancel")):
        run = follow_run(server, run_id)
    server.out.result(run, run["reply"] or "")
    show_ending(server, run)
    raise SystemExit(0 if run["status"] == "completed" else 1)


@commands.command()
@click.argument("approval", type=click.IntRange(1))
@click.option("--deny", is_flag=True, help="Refuse the call instead.")
@connected
def approve(server: Server, approval: int, deny: bool) -> None:
    """Answer a call that is waiting for approval."""
    answered = server.call("POST", f"/approvals/{approval}/{'deny' if deny else 'approve'}")
    server.out.result(answered, f"{answered['tool']}: {answered['status']}")


@commands.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@connected
def import_files(server: Server, files: tuple[Path, ...]) -> None:
    """Import character cards, lorebooks, chats and profiles.

    A file that is refused does not stop the others, and makes the exit code 1.
    """
    refused = False
    for file in files:
        try:
            made = server.call("POST", "/imports", _bytes_of(file), name=file.name)
        except Failure as failure:
            if failure.code in ("unreachable", "not_qloop", "unauthorized", "forbidden"):
                raise
            refused = True
            server.out.result({"file": str(file), "error": {"code": failure.code, "message": failure.message}})
            server.out.progress(f"{file}: {failure.message}", "red")
        else:
            holds = f", with {counted(made['count'], *_HOLDS[made['kind']])}" if made["kind"] in _HOLDS else ""
            server.out.result({"file": str(file), **made}, f"{file}: {made['kind']} “{made['name']}”{holds}")
            for warning in made["warnings"]:
                server.out.progress(f"  {warning}", "yellow")
    raise SystemExit(int(refused))


def _bytes_of(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_IMPORT_BYTES:
            raise Failure("too_large", f"It is larger than {MAX_IMPORT_BYTES >> 20} MB.")
        return file.read_bytes()
    except OSError as fault:
        raise Failure("unreadable", f"It cannot be read: {fault.strerror}.") from None
