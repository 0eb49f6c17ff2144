"""Past runs as the studio's agent sees them: only those that the draft's author may read, and in bounded size."""

from typing import Any

import orjson
from django.db.models import Q, QuerySet

from loops.access import Actor
from loops.credits import as_text
from loops.models import Event, Run
from loops.text import shorten
from loops.wording import english
from studio.models import Draft, Result

REAL_KINDS = (Run.Kind.CHAT, Run.Kind.TASK, Run.Kind.ENDPOINT)
RECENT, SEARCHED = 10, 2000
PAGE_CHARACTERS = 5000
_TOLD = ("run_started", "llm_response", "tool_call", "tool_result", "tool_error", "budget_exhausted")


def recent_runs(actor: Actor, profile_id: int | None) -> QuerySet[Run]:
    """Sought among the profile's newest runs, which its index finds without reading the rest of the team's."""
    newest = Run.objects.filter(version__profile_id=profile_id or 0).order_by("-pk").values("pk")[:SEARCHED]
    runs = actor.all(Run).filter(pk__in=newest, kind__in=REAL_KINDS).exclude(status__in=Run.OPEN)
    return (
        runs.select_related("version", "question", "task").defer("input", "version__settings").order_by("-pk")[:RECENT]
    )


def readable_runs(actor: Actor, draft: Draft) -> QuerySet[Run]:
    """The profile's own, the one that the draft was opened from, and the draft's trials and replays."""
    replayed = Result.objects.filter(replay__draft=draft).values("run")
    own = Q(pk=draft.source_id or 0) | Q(pk__in=draft.trials.values("run")) | Q(pk__in=replayed)
    return actor.all(Run).filter(Q(version__profile_id=draft.profile_id or 0, kind__in=REAL_KINDS) | own)


def has_any(actor: Actor, draft: Draft) -> bool:
    own = draft.source_id or draft.trials.exists() or draft.replays.exists()
    return bool(own) or recent_runs(actor, draft.profile_id).exists()


def summary(run: Run) -> dict[str, Any]:
    facts = {
        "run": run.pk,
        "version": run.version and run.version.number,
        "status": run.status,
        "why": run.why and shorten(english(run.why), 200),
        "rounds": run.rounds,
        "credits": as_text(run.microcredits),
        "result": shorten(run.capsule, 160),
    }
    return {name: value for name, value in facts.items() if value}


def account(run: Run, start: int) -> dict[str, Any]:
    """A line for each event after number `start`, as many as fit a page."""
    if not run.trace_kept:
        return {"trace": "It is no longer kept."}
    lines, room = list[str](), PAGE_CHARACTERS
    for event in run.events.filter(type__in=_TOLD, seq__gt=start).order_by("seq").iterator(50):
        if (room := room - len(line := _line(event))) < 0:
            return {"trace": lines, "more": f"Call run_read with start={event.seq - 1}."}
        lines += [line] if line else []
    return {"trace": lines}


def _line(event: Event) -> str:
    data = event.data

    def brief(name: str, limit: int = 240) -> str:
        return shorten(data[name] if isinstance(data[name], str) else orjson.dumps(data[name]).decode(), limit)

    match event.type:
        case "run_started" if "messages" in data:
            return f"request: {shorten(data['messages'][-1]['text'], 800)} | tools: {brief('tools', 400)}"
        case "llm_response":
            silent = "" if data["tool_call_count"] else " (no tool call)"
            return f"{'reply' if data['round'] > event.run.rounds else 'round'} {data['round']}{silent} {brief('text')}"
        case "tool_call":
            return f"called {brief('name', 100)} {brief('arguments')}"
        case "tool_result":
            return f"got {brief('result')}"
        case "tool_error":
            return f"error {data['code']}: {brief('message')}"
        case "budget_exhausted":
            return f"ended by {data['reason']}"
    return ""
