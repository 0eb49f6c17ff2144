from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Annotated, Any

import orjson
from django.conf import settings
from django.http import HttpResponse
from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api.base import OrNull, Request, Window, answer, as_json, list_of, listed
from loops.engine.export import event_line
from loops.engine.following import events_after
from loops.later import Later
from loops.models import Approval, Delivery, HttpService, McpServer, Notifier, Role, Run, Task
from loops.notifying import notifiers
from loops.reach import services
from loops.reach.approvals import decide
from loops.scheduling import webhook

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


class NotifierOut(Schema):
    id: int
    name: str
    kind: str | None
    default: bool

    @staticmethod
    def resolve_default(notifier: Notifier) -> bool:
        return notifier.team.default_notifier_id == notifier.pk


class DeliveryOut(Schema):
    id: int
    task: str | None = Field(validation_alias="task_id")
    text: str
    status: str
    attempts: int
    error: OrNull
    created_at: datetime
    next_attempt_at: datetime | None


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


def _later(schema: type[Schema], work: Callable[[], Awaitable[Any]], status: int = 200) -> Later:
    async def settle() -> HttpResponse:
        return answer(schema, await work(), status)

    return Later(settle)


@router.get("/http-services", response=list_of(HttpServiceOut))
def list_http_services(request: Request, window: Query[Window]) -> Any:
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(HttpService).order_by("id"), window)


@router.post("/http-services", response={201: HttpServiceOut})
def add_http_service(request: Request, body: services.NewHttpService) -> Later:
    return _later(HttpServiceOut, lambda: services.add_http_service(request.auth, body), 201)


@router.patch("/http-services/{int:service_id}", response=HttpServiceOut)
def update_http_service(request: Request, service_id: int, body: services.HttpChange) -> Later:
    service = request.auth.find(HttpService, service_id)
    return _later(HttpServiceOut, lambda: services.change_service(request.auth, service, body))


@router.delete("/http-services/{int:service_id}", response={204: None})
def delete_http_service(request: Request, service_id: int) -> Any:
    services.delete_service(request.auth, request.auth.find(HttpService, service_id))
    return Status(204, None)


@router.post("/http-services/{int:service_id}/test", response=ServiceAnswer)
def try_http_service(request: Request, service_id: int, body: ServiceTest = ServiceTest()) -> Later:  # noqa: B008
    """Sends one GET, and gives what the agent would see."""
    service = request.auth.find(HttpService, service_id)
    return _later(ServiceAnswer, lambda: services.try_http_service(request.auth, service, body.path))


@router.get("/mcp-servers", response=list_of(McpServerOut))
def list_mcp_servers(request: Request, window: Query[Window]) -> Any:
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(McpServer).order_by("id"), window)


@router.post("/mcp-servers", response={201: McpServerOut})
def add_mcp_server(request: Request, body: services.NewMcpServer) -> Later:
    """The server must answer with its tools."""
    return _later(McpServerOut, lambda: services.add_mcp_server(request.auth, body), 201)


@router.patch("/mcp-servers/{int:server_id}", response=McpServerOut)
def update_mcp_server(request: Request, server_id: int, body: services.ServiceChange) -> Later:
    server = request.auth.find(McpServer, server_id)
    return _later(McpServerOut, lambda: services.change_service(request.auth, server, body))


@router.delete("/mcp-servers/{int:server_id}", response={204: None})
def delete_mcp_server(request: Request, server_id: int) -> Any:
    services.delete_service(request.auth, request.auth.find(McpServer, server_id))
    return Status(204, None)


@router.post("/mcp-servers/{int:server_id}/refresh", response=McpServerOut)
def refresh_mcp_server(request: Request, server_id: int) -> Later:
    """Lists its tools anew."""
    server = request.auth.find(McpServer, server_id)
    return _later(McpServerOut, lambda: services.refresh_tools(request.auth, server))


@router.get("/notifiers", response=list_of(NotifierOut))
def list_notifiers(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Notifier).select_related("team").order_by("id"), window)


@router.post("/notifiers", response={201: NotifierOut})
def add_notifier(request: Request, body: notifiers.NewNotifier) -> Later:
    return _later(NotifierOut, lambda: notifiers.save_notifier(request.auth, body), 201)


@router.patch("/notifiers/{int:notifier_id}", response=NotifierOut)
def update_notifier(request: Request, notifier_id: int, body: notifiers.NotifierChange) -> Later:
    notifier = request.auth.find(Notifier, notifier_id)
    return _later(NotifierOut, lambda: notifiers.save_notifier(request.auth, body, notifier))


@router.delete("/notifiers/{int:notifier_id}", response={204: None})
def delete_notifier(request: Request, notifier_id: int) -> Any:
    notifiers.delete_notifier(request.auth, request.auth.find(Notifier, notifier_id))
    return Status(204, None)


@router.post("/notifiers/{int:notifier_id}/test", response=DeliveryOut)
def try_notifier(request: Request, notifier_id: int) -> Later:
    """`status` says whether the test arrived."""
    notifier = request.auth.find(Notifier, notifier_id)
    return _later(DeliveryOut, lambda: notifiers.send_test(request.auth, notifier))


@router.get("/notifiers/{int:notifier_id}/deliveries", response=list_of(DeliveryOut))
def list_deliveries(request: Request, notifier_id: int, window: Query[Window]) -> Any:
    """Newest first."""
    notifier = request.auth.find(Notifier, notifier_id)
    return listed(request.auth.all(Delivery).filter(notifier=notifier).order_by("-id"), window)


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
