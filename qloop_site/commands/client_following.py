"""Shows a run, or all the runs of a task, in the terminal as they happen."""

import json
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from qloop_site.commands.client_api import Failure, Json, Server
from qloop_site.commands.client_output import counted, next_fire, number, one_line, usage

TASK_LIST = Path(".qoder/loop.md")
LOOK_SECONDS = 1
HEARTBEAT_SECONDS = 20


@contextmanager
def on_leaving(tidy_up: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C, a closed terminal and a plain `kill` all count as leaving."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        leaving = getattr(signal, name, None)
        if leaving and not (name == "SIGHUP" and signal.getsignal(leaving) is signal.SIG_IGN):  # under nohup
            signal.signal(leaving, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        tidy_up()
        raise SystemExit(130) from None


def follow_run(server: Server, run_id: int, meanwhile: Callable[[Json | None], None] = lambda event: None) -> Json:
    """Returns the ended run. `meanwhile` gets each event, and None after each look."""
    seq, ended = 0, False
    while not ended:
        page = server.insist("GET", f"/runs/{run_id}/events", after=seq, wait=2)
        ended = page["ended"]
        for event in page["items"]:
            seq = event["seq"]
            _show(server, event)
            meanwhile(event)
        meanwhile(None)
    return server.insist("GET", f"/runs/{run_id}")


def _show(server: Server, event: Json) -> None:
    out = server.out
    match event["type"]:
        case "run_started" if event.get("demo"):
            out.progress("  The demo model answers: its replies are scripted.", "yellow")
        case "tool_call" if event["name"] != "finalize":
            out.progress(f"  {event['name']} {one_line(json.dumps(event['arguments'], ensure_ascii=False), 160)}")
        case "tool_error":
            out.progress(f"  {event['name']} failed: {one_line(event['message'], 300)}", "red")
        case "llm_retry":
            out.progress("  The model's provider failed. Trying again.", "yellow")
        case "approval_requested":
            out.notice(f"  {event['name']} needs approval: {json.dumps(event['arguments'], ensure_ascii=False)}")
            out.notice(f"  Run `qloop approve {event['approval']}`, with --deny to refuse, or answer in the browser.")
        case "approval_decided":
            out.progress(f"  {event['name']}: {event['status']}")


def show_ending(server: Server, run: Json) -> None:
    spent = f"{counted(run['rounds'], 'round')} · {number(run['credits'])} credits"
    if run["status"] == "completed":
        server.out.progress(f"  completed · {spent}", "green")
    else:
        server.out.progress(f"  {run['status']} · {spent}\n  {run['message'] or ''}".rstrip(), "red")


def read_task_list() -> str:
    try:
        return TASK_LIST.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as fault:
        raise Failure("task_list", f"{TASK_LIST} cannot be read: {fault.strerror}.") from None
    except UnicodeDecodeError:
        raise Failure("task_list", f"{TASK_LIST} is not UTF-8 text. Save it as UTF-8.") from None


class Loop:
    """A task that this terminal made, and keeps alive."""

    def __init__(self, server: Server, task: Json, task_list: str) -> None:
        self.server, self.out, self.task = server, server.out, task
        self.path = f"/tasks/{task['id']}"
        self._task_list, self._problem = task_list, ""
        self._beat_at = float("-inf")
        self._last_run = 0
        self._last_status = "completed"

    def follow(self) -> bool:
        """Until the task ends, or a failure pauses it. Returns whether it ended well."""
        while True:
            self._tend()
            task = self.server.insist("GET", self.path)
            if self._show_new_runs():  # after the task was read, so that a stopped one has no runs left
                continue
            before, self.task = self.task, task
            if any(before[field] != self.task[field] for field in ("status", "message", "turns_used", "checks")):
                self._show_task(before)
            failed = self._last_status != "completed"
            # A failure pauses the task as its run ends. A later pause is a person's, who may resume it.
            just_ran = task["turns_used"] != before["turns_used"]
            if task["status"] == "stopped" or (task["status"] == "paused" and failed and just_ran):
                return not failed
            time.sleep(LOOK_SECONDS)

    def _show_task(self, before: Json) -> None:
        self.out.result({"type": "task", "task": self.task})
        task = self.task
        if is_news := task["message"] and task["message"] != before["message"]:
            self.out.progress(task["message"], "yellow")
        if task["turns_used"] != before["turns_used"] or task["status"] != before["status"]:
            self.out.progress(usage(task) + (f" · next at {next_fire(task)}" if task["next_fire_at"] else ""))
        elif task["checks"] != before["checks"] and not is_news:
            seen = "still cannot see the page" if task["watch_fault"] else "no change"
            self.out.progress(f"{time.strftime('%H:%M:%S')} {seen}")

    def _show_new_runs(self) -> bool:
        ids: set[int] = set()
        offset, limit = 0, 5
        while True:  # newest first, back to the last one shown
            items = self.server.insist("GET", "/runs", task=self.task["id"], offset=offset, limit=limit)["items"]
            ids |= {run["id"] for run in items if run["id"] > self._last_run}
            if len(items) < limit or items[-1]["id"] <= self._last_run:
                break
            offset, limit = offset + limit, 200
        for run_id in sorted(ids):
            self._last_run = run_id
            self.out.progress(f"{time.strftime('%H:%M:%S')} {self.server.url}/runs/{run_id}", "cyan")
            run = follow_run(self.server, run_id, self._during_run)
            self.out.result({"type": "run", "run": run}, run["reply"] or "")
            show_ending(self.server, run)
            self._last_status = run["status"] if run["started_at"] else self._last_status
        return bool(ids)

    def _during_run(self, event: Json | None) -> None:
        if event:
            self.out.result({"type": "event", "run": self._last_run, "event": event})
        else:
            self._tend()

    def _tend(self) -> None:
        if time.monotonic() - self._beat_at > HEARTBEAT_SECONDS:
            self.server.insist("POST", f"/chats/{self.task['chat']}/heartbeat")
            self._beat_at = time.monotonic()
        if not self.task["prompt"]:
            self._send_task_list()

    def _send_task_list(self) -> None:
        """A file that is gone or empty keeps the last list: editors pass through both states as they save."""
        try:
            if (text := read_task_list()).strip() and text != self._task_list:
                self._task_list = text
                self.server.insist("PATCH", self.path, {"task_list": text})
                self.out.progress(f"Sent the changed {TASK_LIST}.")
            self._problem = ""
        except Failure as failure:
            if failure.message != self._problem:
                self.out.notice(f"The task keeps its last list. {failure.message}")
            self._problem = failure.message

    def leave(self) -> None:
        """Closes the chat. A task that ends with it also loses the run that it has going."""
        self.server.call("POST", f"/chats/{self.task['chat']}/close")
        task = self.server.call("GET", self.path)
        if task["status"] == "stopped":
            for run in self.server.every("/runs", task=task["id"], status="running"):
                self.server.call("POST", f"/runs/{run['id']}/cancel")
        if task["status"] != self.task["status"]:
            self.out.result({"type": "task", "task": task})
            self.out.progress(task["message"] or "", "yellow")
        elif task["status"] != "stopped":
            self.out.progress(f"Task {task['id']} is durable, and stays on the server: see `qloop tasks`.", "yellow")
