from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.api.base import OrNull, Request, Window, list_of, listed
from loops.api.later import answer_later
from loops.later import Later
from loops.models import Delivery, Notifier
from loops.notifying import notifiers

router = Router(tags=["connecting"])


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


@router.get("/notifiers", response=list_of(NotifierOut))
def list_notifiers(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Notifier).select_related("team").order_by("id"), window)


@router.post("/notifiers", response={201: NotifierOut})
def add_notifier(request: Request, body: notifiers.NewNotifier) -> Later:
    return answer_later(NotifierOut, lambda: notifiers.save_notifier(request.auth, body), 201)


@router.patch("/notifiers/{int:notifier_id}", response=NotifierOut)
def update_notifier(request: Request, notifier_id: int, body: notifiers.NotifierChange) -> Later:
    notifier = request.auth.find(Notifier, notifier_id)
    return answer_later(NotifierOut, lambda: notifiers.save_notifier(request.auth, body, notifier))


@router.delete("/notifiers/{int:notifier_id}", response={204: None})
def delete_notifier(request: Request, notifier_id: int) -> Any:
    notifiers.delete_notifier(request.auth, request.auth.find(Notifier, notifier_id))
    return Status(204, None)


@router.post("/notifiers/{int:notifier_id}/test", response=DeliveryOut)
def try_notifier(request: Request, notifier_id: int) -> Later:
    """`status` says whether the test arrived."""
    notifier = request.auth.find(Notifier, notifier_id)
    return answer_later(DeliveryOut, lambda: notifiers.send_test(request.auth, notifier))


@router.get("/notifiers/{int:notifier_id}/deliveries", response=list_of(DeliveryOut))
def list_deliveries(request: Request, notifier_id: int, window: Query[Window]) -> Any:
    """Newest first."""
    notifier = request.auth.find(Notifier, notifier_id)
    return listed(request.auth.all(Delivery).filter(notifier=notifier).order_by("-id"), window)
