"""What a trace panel shows, and the batches that keep open panels up to date."""

import asyncio
import secrets
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from django.db.models import Count
from django.template.loader import render_to_string

from loops.access import Actor
from loops.engine.closing import add_up_charges
from loops.models import Approval, Run
from loops.web.trace.entries import Entry

KEPT_BATCHES = 32
_ANY_PANEL = secrets.token_hex(16)  # stands for the panel's id in shared HTML, and no text can guess it


def read_panel(run_id: int, after: int = 0) -> dict[str, Any]:
    """The events past `after`, and a summary that is no older than they are."""
    run = Run(pk=run_id)
    events = list(run.events.filter(seq__gt=after).order_by("seq"))
    if after and not events:
        return {"entries": []}
    if not (found := Run.objects.filter(pk=run_id).defer("input").first()):
        return {"entries": []}
    run = found
    counts = dict(run.events.values_list("type").annotate(Count("seq")).order_by())
    reply = run.events.filter(type="llm_request", json__contains='"purpose":').first()
    if not run.ended:
        add_up_charges(run)
        run.rounds = counts.get("llm_request", 0) - bool(reply)
    reply_round = reply.data.get("round") if reply else None
    entries = [Entry.of(event, run.started_at or run.due_at, reply_round) for event in events]
    return {
        "run": run,
        "entries": entries,
        "improvable": run.ended and run.kind in (Run.Kind.CHAT, Run.Kind.TASK, Run.Kind.ENDPOINT),
        "started": next((each.data for each in entries if each.type == "run_started"), None),
        "last": entries[-1].seq if entries else after,
        "finished": entries[-1].type == "run_finished" if entries else run.ended and not counts,
        "updated_at": entries[-1].at if entries else run.finished_at or run.due_at,
        "tool_calls": counts.get("tool_call", 0) if run.trace_kept else None,
        "cache_percent": round(100 * run.cached_tokens / run.input_tokens) if run.input_tokens else None,
    }


def pending_approvals(actor: Actor, run_id: int) -> list[Approval]:
    pending = actor.all(Approval).filter(run=run_id, status=Approval.Status.PENDING, run__status=Run.Status.RUNNING)
    return list(pending.order_by("id"))


@dataclass(frozen=True)
class Batch:
    html: str
    last: int
    finished: bool
    about_approvals: bool

    def for_panel(self, panel: str) -> str:
        return self.html.replace(_ANY_PANEL, panel)


class Reader(NamedTuple):
    """All that a batch's HTML depends on, besides the run."""

    can_edit: bool
    language: str | None
    time_zone: str


class Feed:
    """One run's batches, read and rendered once for all readers who are alike."""

    _watched: WeakValueDictionary[int, Feed] = WeakValueDictionary()

    def __init__(self, run_id: int) -> None:
        self.turn = asyncio.Lock()  # watchers wait here, and not in threads, for the one that renders
        self._run_id = run_id
        self._batches: dict[tuple[int, Reader], Batch] = {}
        self._rendering = threading.Lock()

    @classmethod
    def of(cls, run_id: int) -> Feed:
        return cls._watched.setdefault(run_id, cls(run_id))

    def ready(self, after: int, reader: Reader) -> Batch | None:
        return self._batches.get((after, reader))

    def read(self, after: int, reader: Reader) -> Batch | None:
        """Some or all of the events that follow. Call it in the reader's language and zone."""
        with self._rendering:
            if batch := self.ready(after, reader):
                return batch
            shown = read_panel(self._run_id, after)
            if not shown["entries"]:
                return None
            html = render_to_string("trace/batch.html", shown | {"panel": _ANY_PANEL, "can_edit": reader.can_edit})
            about_approvals = any(each.type.startswith("approval_") for each in shown["entries"])
            batch = self._batches[after, reader] = Batch(html, shown["last"], shown["finished"], about_approvals)
            if len(self._batches) > KEPT_BATCHES:
                del self._batches[next(iter(self._batches))]
            return batch
