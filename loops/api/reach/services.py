from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api.base import OrNull, Request, Window, list_of, listed
from loops.api.later import answer_later
from loops.later import Later
from loops.models import HttpService, McpServer, Role
from loops.reach import services

router = Router(tags=["connecting"])


class ServiceOut(Schema):
    id: int
    name: str
    url: OrNull
    secret_names: list[str] | None = Field(description="Of its headers and query parameters. Null if unreadable.")


class HttpServiceOut(ServiceOut):
    methods: list[str]
    description: str


class McpToolOut(Schema):
    name: str
    description: str
    read_only: bool


class McpServerOut(ServiceOut):
    program: OrNull
    tools: list[McpToolOut]
    listed_at: datetime


class ServiceTest(Schema):
    path: str = Field(default="", max_length=2000)


class ServiceAnswer(Schema):
    status: int
    body: Any


@router.get("/http-services", response=list_of(HttpServiceOut))
def list_http_services(request: Request, window: Query[Window]) -> Any:
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(HttpService).order_by("id"), window)


@router.post("/http-services", response={201: HttpServiceOut})
def add_http_service(request: Request, body: services.NewHttpService) -> Later:
    return answer_later(HttpServiceOut, lambda: services.add_http_service(request.auth, body), 201)


@router.patch("/http-services/{int:service_id}", response=HttpServiceOut)
def update_http_service(request: Request, service_id: int, body: services.HttpChange) -> Later:
    service = request.auth.find(HttpService, service_id)
    return answer_later(HttpServiceOut, lambda: services.change_service(request.auth, service, body))


@router.delete("/http-services/{int:service_id}", response={204: None})
def delete_http_service(request: Request, service_id: int) -> Any:
    services.delete_service(request.auth, request.auth.find(HttpService, service_id))
    return Status(204, None)


@router.post("/http-services/{int:service_id}/test", response=ServiceAnswer)
def try_http_service(request: Request, service_id: int, body: ServiceTest = ServiceTest()) -> Later:  # noqa: B008
    """Sends one GET, and gives what the agent would see."""
    service = request.auth.find(HttpService, service_id)
    return answer_later(ServiceAnswer, lambda: services.try_http_service(request.auth, service, body.path))


@router.get("/mcp-servers", response=list_of(McpServerOut))
def list_mcp_servers(request: Request, window: Query[Window]) -> Any:
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(McpServer).order_by("id"), window)


@router.post("/mcp-servers", response={201: McpServerOut})
def add_mcp_server(request: Request, body: services.NewMcpServer) -> Later:
    """The server must answer with its tools."""
    return answer_later(McpServerOut, lambda: services.add_mcp_server(request.auth, body), 201)


@router.patch("/mcp-servers/{int:server_id}", response=McpServerOut)
def update_mcp_server(request: Request, server_id: int, body: services.ServiceChange) -> Later:
    server = request.auth.find(McpServer, server_id)
    return answer_later(McpServerOut, lambda: services.change_service(request.auth, server, body))


@router.delete("/mcp-servers/{int:server_id}", response={204: None})
def delete_mcp_server(request: Request, server_id: int) -> Any:
    services.delete_service(request.auth, request.auth.find(McpServer, server_id))
    return Status(204, None)


@router.post("/mcp-servers/{int:server_id}/refresh", response=McpServerOut)
def refresh_mcp_server(request: Request, server_id: int) -> Later:
    """Lists its tools anew."""
    server = request.auth.find(McpServer, server_id)
    return answer_later(McpServerOut, lambda: services.refresh_tools(request.auth, server))
