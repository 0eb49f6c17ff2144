"""The team's settings and connections."""

from typing import Any

from django.http import HttpResponse
from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api import members
from loops.api.base import Credits, Request, Window, answer, list_of, listed
from loops.later import Later
from loops.models import Connection, Team
from loops.teams.connections import ConnectionFields, delete_connection, drafted, fields_of, save_connection
from loops.teams.settings import TeamChange, change_team
from loops.teams.spending import spent_today
from loops.validation import all_optional

router = Router(tags=["team"])
router.add_router("", members.router)
ConnectionChange = all_optional(ConnectionFields, "ConnectionChange")


class TeamOut(Schema):
    name: str
    time_zone: str
    daily_credit_limit: Credits | None = Field(validation_alias="daily_limit")
    credits_today: Credits
    trace_days: int
    default_connection: int | None = Field(validation_alias="default_connection_id")
    default_profile: int | None = Field(validation_alias="default_profile_id")
    default_preset: int | None = Field(validation_alias="default_preset_id")
    default_notifier: int | None = Field(validation_alias="default_notifier_id")
    search: dict[str, Any] | None

    @staticmethod
    def resolve_credits_today(team: Team) -> int:
        return spent_today(team)

    @staticmethod
    def resolve_search(team: Team) -> dict[str, Any] | None:
        if not team.web_enabled:
            return {"enabled": False}
        url = {"url": team.search_url} if team.search_url else {}
        return {"provider": team.search_provider, **url} if team.search_provider else None


class ConnectionOut(Schema):
    id: int
    name: str
    base_url: str
    model: str
    wire: str
    has_key: bool
    input_price: float | None
    cached_input_price: float | None
    output_price: float | None
    context_window: int | None
    concurrency: int
    fallback: int | None


def _shown(connection: Connection) -> dict[str, Any]:
    return fields_of(connection) | {"id": connection.pk, "has_key": bool(connection.sealed_api_key)}


def _saving(request: Request, draft: Connection, status: int) -> Later:
    async def save() -> HttpResponse:
        await save_connection(request.auth, draft)
        return answer(ConnectionOut, _shown(draft), status)

    return Later(save)


@router.get("/team", response=TeamOut)
def read_team(request: Request) -> Team:
    return request.auth.team


@router.patch("/team", response=TeamOut)
def update_team(request: Request, body: TeamChange) -> Team:
    return change_team(request.auth, body)


@router.get("/connections", response=list_of(ConnectionOut))
def list_connections(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Connection).order_by("id"), window, _shown)


@router.post("/connections", response={201: ConnectionOut})
def create_connection(request: Request, body: ConnectionFields) -> Any:
    return _saving(request, drafted(request.auth, body.model_dump(exclude_unset=True)), 201)


@router.get("/connections/{int:connection_id}", response=ConnectionOut)
def read_connection(request: Request, connection_id: int) -> Any:
    return _shown(request.auth.find(Connection, connection_id))


@router.patch("/connections/{int:connection_id}", response=ConnectionOut)
def update_connection(request: Request, connection_id: int, body: ConnectionChange) -> Any:  # type: ignore[valid-type]
    """A new `base_url` drops the stored key, unless `api_key` comes with it."""
    connection = request.auth.find(Connection, connection_id)
    return _saving(request, drafted(request.auth, body.model_dump(exclude_unset=True), connection), 200)  # type: ignore[attr-defined]


@router.delete("/connections/{int:connection_id}", response={204: None})
def remove_connection(request: Request, connection_id: int) -> Any:
    delete_connection(request.auth, request.auth.find(Connection, connection_id))
    return Status(204, None)
