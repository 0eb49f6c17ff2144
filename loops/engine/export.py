"""A run's trace as JSON lines."""

from collections.abc import Iterator

import orjson

from loops.models import Event, Run


def event_line(event: Event) -> str:
    """The stored data is JSON already, and is not decoded again."""
    head = orjson.dumps({"seq": event.seq, "at": event.at.isoformat(timespec="microseconds"), "type": event.type})
    return head.decode() if event.json == "{}" else f"{head.decode()[:-1]},{event.json[1:]}"


def trace_lines(run: Run) -> Iterator[str]:
    head = {
        "runId": run.pk,
        "chatKey": run.chat_id and str(run.chat_id),
        "generationType": run.generation_type,
        "status": run.status,
        "capsuleText": run.capsule,
    }
    yield orjson.dumps(head).decode() + "\n"
    for event in run.events.order_by("seq"):
        yield event_line(event) + "\n"
