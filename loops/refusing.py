"""A refusal as an HTTP answer: JSON for programs, a toast for htmx, and otherwise a page."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from loops.errors import Refusal, TooFast

FOR_PROGRAMS = ("/api/", "/v1/", "/hooks/")


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith(FOR_PROGRAMS):
        response = JsonResponse({"error": {"code": refusal.code, "message": refusal.message}}, status=refusal.status)
    elif request.headers.get("HX-Request"):
        response = HttpResponse(
            refusal.message, "text/plain; charset=utf-8", refusal.status, headers={"X-Refusal": "1"}
        )
    else:
        response = render(request, "refused.html", {"refusal": refusal}, status=refusal.status)
    if isinstance(refusal, TooFast):
        response["Retry-After"] = "1"
    return response
