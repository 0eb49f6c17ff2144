from datetime import UTC, datetime
from typing import Any

from django.http import HttpResponse
from ninja import Query, Router, Schema, Status
from pydantic import AwareDatetime, Field

from loops.api import prompts
from loops.api.base import Credits, OrNull, Request, Window, answer, list_of, listed
from loops.later import Later
from loops.models import Task
from loops.scheduling import tasks
from loops.scheduling.plans import plan
from loops.wording import english

router = Router(tags=["tasks"])
router.add_router("", prompts.router)


class TaskOut(Schema):
    id: str
    chat: int = Field(validation_alias="chat_id")
    mode: str
    prompt: str
    schedule: str
    status: str
    stop_reason: OrNull
    message: str | None
    turns_used: int
    max_turns: int | None
    credits_used: Credits = Field(validation_alias="microcredits")
    max_credits: Credits | None = Field(validation_alias="max_microcredits")
    durable: bool
    checks: int
    watch_fault: OrNull = Field(description="Why the last check could not see the watched page.")
    credits_saved: Credits = Field(validation_alias="microcredits_saved")
    next_fire_at: datetime | None
    expires_at: datetime | None

    @staticmethod
    def resolve_schedule(task: Task) -> str:
        return task.schedule_in_words

    @staticmethod
    def resolve_message(task: Task) -> str | None:
        return english(task.why) if task.why else None


class TaskFilter(Window):
    status: Task.Status | None = None


class Line(Schema):
    text: str
    time_zone: str | None = None
    now: AwareDatetime | None = Field(None, gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))


class PreviewOut(Schema):
    mode: str
    prompt: str
    schedule: str
    interval_seconds: int | None
    max_turns: int | None
    max_credits: float | None
    durable: bool
    expires_at: datetime | None
    notices: list[str]
    next_fires: list[datetime]


class Firing(Schema):
    force: bool = False


class Fired(Schema):
    run: int | None


@router.post("/tasks/preview", response=PreviewOut)
def preview(request: Request, body: Line) -> Any:
    """What a /loop line would make."""
    planned = plan(request.auth, body.text, time_zone=body.time_zone, now=body.now)
    line, timetable = planned.line, planned.line.timetable
    told = {name: getattr(line, name) for name in ("prompt", "max_turns", "max_credits", "durable", "expires_at")}
    when = {"mode": timetable.mode, "schedule": timetable.in_words(), "interval_seconds": timetable.interval_seconds}
    return told | when | {"notices": planned.notices, "next_fires": line.next_fires()}


@router.get("/tasks", response=list_of(TaskOut))
def list_tasks(request: Request, query: Query[TaskFilter]) -> Any:
    """Without `status`: the active and the paused."""
    rows = request.auth.all(Task).filter(status__in=[query.status] if query.status else Task.LIVE)
    return listed(rows.order_by("-created_at"), query)


@router.get("/tasks/{slug:task_id}", response=TaskOut)
def read_task(request: Request, task_id: str) -> Task:
    return request.auth.find(Task, task_id)


@router.patch("/tasks/{slug:task_id}", response=TaskOut)
def update_task(request: Request, task_id: str, body: tasks.TaskChange) -> Task:
    return tasks.change_task(request.auth, request.auth.find(Task, task_id), body)


@router.delete("/tasks/{slug:task_id}", response={204: None})
def delete_task(request: Request, task_id: str) -> Any:
    tasks.delete_task(request.auth, request.auth.find(Task, task_id))
    return Status(204, None)


@router.post("/tasks/{slug:task_id}/run", response=Fired)
def run_task(request: Request, task_id: str, body: Firing = Firing()) -> Later:  # noqa: B008
    """`run` is null when the watch gate stayed shut; `force` passes the gate."""
    task = request.auth.find(Task, task_id)

    async def fire() -> HttpResponse:
        run = await tasks.run_now(request.auth, task, force=body.force)
        return answer(Fired, {"run": run and run.pk})

    return Later(fire)
