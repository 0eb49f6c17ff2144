from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema
from pydantic import Field

from loops.api.base import Credits, OrNull, Request, Window, answer, list_of, listed
from loops.db import in_thread
from loops.engine.closing import add_up_charges, cancel_run
from loops.engine.export import trace_lines
from loops.engine.waiting import until_ended
from loops.errors import NotFound
from loops.later import Later
from loops.models import Run
from loops.wording import english

router = Router(tags=["runs"])


class UsageOut(Schema):
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    estimated: bool


class RunOut(Schema):
    id: int
    kind: str
    chat: int | None = Field(validation_alias="chat_id")
    task: str | None = Field(validation_alias="task_id")
    status: str
    reason: OrNull
    message: str | None
    rounds: int
    capsule: OrNull
    reply: OrNull
    usage: UsageOut
    credits: Credits = Field(validation_alias="microcredits")
    demo: bool
    due_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @staticmethod
    def resolve_usage(run: Run) -> Run:
        return run

    @staticmethod
    def resolve_message(run: Run) -> str | None:
        return english(run.why) if run.why else None


class RunFilter(Window):
    task: str | None = Field(None, pattern="^[0-9a-f]{8}$")
    chat: int | None = None
    status: Run.Status | None = None


@router.get("/runs", response=list_of(RunOut))
def list_runs(request: Request, query: Query[RunFilter]) -> Any:
    """Newest first."""
    given = query.model_dump(include={"task", "chat", "status"}, exclude_none=True)
    return listed(request.auth.all(Run).filter(**given).defer("input").order_by("-id"), query)


@router.get("/runs/{int:run_id}", response=RunOut)
def read_run(request: Request, run_id: int, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Any:
    """`wait` holds the answer until the run ends, for that many seconds at most."""

    async def once_ended() -> HttpResponse:
        if not (run := await until_ended(run_id, wait)):
            raise NotFound(_("The run was deleted with its chat."))
        return answer(RunOut, run if run.ended else await in_thread(_so_far, run))

    run = request.auth.find(Run, run_id)
    return run if run.ended else Later(once_ended) if wait else _so_far(run)


def _so_far(run: Run) -> Run:
    add_up_charges(run)
    return run


@router.post("/runs/{int:run_id}/cancel", response=RunOut)
def stop_run(request: Request, run_id: int) -> Run:
    cancel_run(request.auth, request.auth.find(Run, run_id))
    return request.auth.find(Run, run_id)


@router.get("/runs/{int:run_id}/trace.jsonl")
def read_trace(request: Request, run_id: int) -> HttpResponse:
    return HttpResponse(trace_lines(request.auth.find(Run, run_id)), "application/jsonl; charset=utf-8")
