from django.http import HttpRequest, JsonResponse

from loops.engine import process


def healthz(request: HttpRequest) -> JsonResponse:
    troubles = {
        "scheduler": "a fire is overdue" if process.scheduler_is_late() else "",
        "engine": process.engine.trouble if process.engine else "",
    }
    return JsonResponse(
        {part: each or "ok" for part, each in troubles.items()}, status=503 if any(troubles.values()) else 200
    )
