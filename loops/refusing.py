"""A refusal as an HTTP answer: JSON for programs, a toast for htmx, and otherwise a page."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.errors import Refusal, TooFast

FOR_PROGRAMS = ("/api/", "/v1/", "/hooks/")


class Broken(Refusal):
    status = 500
    code = "server_error"

    def __init__(self) -> None:
        super().__init__(_("Something went wrong on the server. Its log has the details."))


class Unauthorized(Refusal):
    status = 401
    code = "unauthorized"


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
    if isinstance(refusal, Unauthorized):
        response["WWW-Authenticate"] = "Bearer"
    return response


def in_error_format(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    """The errors that Django words itself, such as a wrong method or a crash, in the API's one format."""
    if response.status_code < 400 or response.get("Content-Type", "").startswith("application/json"):
        return response
    status = HTTPStatus(response.status_code)
    refusal = Broken() if status == Broken.status else Refusal(f"{status.phrase}.", status.name.lower())
    refusal.status = status.value
    answer = refused(request, refusal)
    if allowed := response.get("Allow"):
        answer["Allow"] = allowed
    return answer
