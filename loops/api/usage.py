from datetime import date
from typing import Annotated, Any

from ninja import Query, Router, Schema
from pydantic import Field, PlainSerializer

from loops.api.base import Credits, OrNull, Request, Window
from loops.teams.usage import report

router = Router(tags=["usage"])
Day = Annotated[date, PlainSerializer(date.isoformat, return_type=str)]


class UsageRange(Window):
    start: date | None = None
    end: date | None = None


class Spent(Schema):
    credits: Credits = Field(validation_alias="spent")
    estimated_credits: Credits = Field(validation_alias="estimated", description="The part with no known price.")
    demo_credits: Credits = Field(validation_alias="pretend", description="Pretend, and not part of `credits`.")
    input_tokens: int = Field(validation_alias="input")
    cached_tokens: int = Field(validation_alias="cached")
    output_tokens: int = Field(validation_alias="output")


class SpentOnDay(Spent):
    day: Day


class SpentOnModel(Spent):
    model: str


class SpentOnTask(Spent):
    task: OrNull = Field(validation_alias="task_id", description="Null for everything outside tasks.")


class SpentByMember(Spent):
    member: str | None
    kind: OrNull = Field(description="Of run. Null for the tests of connections.")


class UsageReport(Schema):
    start: Day
    end: Day
    total: Spent
    days: list[SpentOnDay]
    models: list[SpentOnModel]
    members: list[SpentByMember]
    tasks: list[SpentOnTask]
    task_count: int


@router.get("/usage", response=UsageReport)
def read_usage(request: Request, query: Query[UsageRange]) -> Any:
    """From `start` to `end`, both included, in the team's days. `limit` and `offset` page `tasks`, dearest first."""
    usage = report(request.auth, query.start, query.end)
    sums = {name: getattr(usage, name) for name in ("start", "end", "total", "days", "models", "members")}
    tasks = usage.tasks(usage.task_ids[query.offset : query.offset + query.limit])
    return sums | {"tasks": tasks, "task_count": len(usage.task_ids)}
