"""What starts a run from outside, and what lets a waiting one go on."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from loops.models import Approval, Task
from loops.reach.approvals import decide
from loops.scheduling import webhook
from loops.web.pages import PageRequest, page


@csrf_exempt
@require_POST  # a chat app's link preview must not fire the task
def hook(request: HttpRequest, secret: str) -> HttpResponse:
    return JsonResponse({"run": webhook.receive(secret, request.body).pk}, status=202)


@page("GET", "POST", "DELETE")
def task_webhook(request: PageRequest, pk: str) -> HttpResponse:
    task, url = request.actor.find(Task, pk), ""
    if request.method == "POST":
        url = request.build_absolute_uri(settings.PUBLIC_URL + webhook.make_webhook(request.actor, task))
    elif request.method == "DELETE":
        webhook.remove_webhook(request.actor, task)
    return render(request, "reach/webhook.html", {"task": task, "url": url})


@page("POST")
def answer(request: PageRequest, pk: int, approved: bool) -> HttpResponse:
    approval = decide(request.actor, request.actor.find(Approval, pk), approved=approved)
    return render(request, "reach/approval.html", {"approval": approval})
