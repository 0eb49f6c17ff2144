"""Starting a run from outside, following it, and letting a waiting one go on."""

from datetime import datetime
from typing import Annotated, Any

import orjson
from django.conf import settings
from django.http import HttpResponse
from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api.base import Request, Window, as_json, list_of, listed
from loops.engine.export import event_line
from loops.engine.following import events_after
from loops.later import Later
from loops.models import Approval, Run, Task
from loops.reach.approvals import decide
from loops.scheduling import webhook

router = Router(tags=["connecting"])


class ApprovalOut(Schema):
    id: int
    run: int = Field(validation_alias="run_id")
    tool: str
    arguments: dict[str, Any]
    status: str
    expires_at: datetime


class ApprovalFilter(Window):
    status: Approval.Status = Approval.Status.PENDING
    run: int | None = None


class WebhookOut(Schema):
    url: str


class EventsOut(Schema):
    items: list[dict[str, Any]]
    ended: bool


@router.get("/approvals", response=list_of(ApprovalOut))
def list_approvals(request: Request, query: Query[ApprovalFilter]) -> Any:
    given = query.model_dump(include={"status", "run"}, exclude_none=True)
    return listed(request.auth.all(Approval).filter(**given).order_by("-id"), query)


@router.post("/approvals/{int:approval_id}/approve", response=ApprovalOut)
def approve(request: Request, approval_id: int) -> Approval:
    return decide(request.auth, request.auth.find(Approval, approval_id), approved=True)


@router.post("/approvals/{int:approval_id}/deny", response=ApprovalOut)
def deny(request: Request, approval_id: int) -> Approval:
    return decide(request.auth, request.auth.find(Approval, approval_id), approved=False)


@router.post("/tasks/{slug:task_id}/webhook", response={201: WebhookOut})
def make_webhook(request: Request, task_id: str) -> Any:
    """The URL is given this once, and replaces any earlier one."""
    path = webhook.make_webhook(request.auth, request.auth.find(Task, task_id))
    return Status(201, {"url": request.build_absolute_uri(settings.PUBLIC_URL + path)})


@router.delete("/tasks/{slug:task_id}/webhook", response={204: None})
def remove_webhook(request: Request, task_id: str) -> Any:
    webhook.remove_webhook(request.auth, request.auth.find(Task, task_id))
    return Status(204, None)


@router.get("/runs/{int:run_id}/events", response=EventsOut, tags=["runs"])
def follow_run(
    request: Request,
    run_id: int,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    wait: Annotated[float, Query(ge=0, le=60)] = 0,
) -> Later:
    """The events after that `seq`. `wait` holds the answer until there is one. Once `ended`, no more will come."""
    request.auth.find(Run, run_id)

    async def follow() -> HttpResponse:
        events, ended = await events_after(run_id, after, wait)
        items = [orjson.Fragment(event_line(event)) for event in events]
        return HttpResponse(as_json({"items": items, "ended": ended}), "application/json")

    return Later(follow)
