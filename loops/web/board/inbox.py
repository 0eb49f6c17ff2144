"""The inbox: results, failures, pauses and stops of the team's tasks, newest first."""

from django.db.models import F
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render

from loops.db import writing
from loops.models import Membership, TaskRecord
from loops.web.pages import PageRequest, page

PAGE_SIZE = 40


@page()
def inbox(request: PageRequest) -> HttpResponse:
    """Paged by id, since counting a long history would cost more than showing it."""
    member, attention = request.actor.membership, bool(request.GET.get("attention"))
    found = request.actor.all(TaskRecord).filter(in_inbox=True).order_by("-id")
    if attention:
        found = found.exclude(kind="result")
    before = request.GET.get("before", "")[:18]
    if before.isdecimal():
        found = found.filter(pk__lt=int(before))
    records = list(found.annotate(opening=Left("task__prompt", 120), demo=F("run__demo"))[: PAGE_SIZE + 1])
    # Older pages go on marking what was unread when the first one was opened.
    seen = request.GET.get("seen", "")[:18]
    seen_up_to = int(seen) if seen.isdecimal() else member.read_up_to
    if records and not attention and records[0].pk > member.read_up_to:
        member.read_up_to = records[0].pk
        with writing():
            Membership.objects.filter(pk=member.pk, read_up_to__lt=records[0].pk).update(read_up_to=records[0].pk)
    context = {
        "records": records[:PAGE_SIZE],
        "older": records[PAGE_SIZE - 1].pk if len(records) > PAGE_SIZE else None,
        "seen": seen_up_to,
        "attention": attention,
    }
    return render(request, "board/inbox.html", context)
