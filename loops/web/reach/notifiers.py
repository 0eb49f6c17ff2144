"""The pages of notifiers, and the log of what they sent."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.db import in_thread
from loops.later import Later
from loops.models import Delivery, Notifier, Role
from loops.notifying import notifiers
from loops.validation import checked
from loops.web.pages import PageRequest, go_to, page, page_of, posted
from loops.web.reach.forms import NotifierForm, form_page

LIST = "/settings/notifiers"


def _log(request: PageRequest) -> dict[str, object]:
    rows = request.actor.all(Delivery).prefetch_related("notifier").order_by("-id")
    return {"page": page_of(request, rows, 20)}


@page()
def overview(request: PageRequest) -> HttpResponse:
    context = {"notifiers": request.actor.all(Notifier).order_by("name")}
    return render(request, "reach/notifiers.html", context | _log(request))


@page("GET", "POST", role=Role.OWNER)
def edit(request: PageRequest, pk: int | None = None) -> HttpResponse:
    notifier = None if pk is None else request.actor.find(Notifier, pk)
    default = request.actor.team.default_notifier_id
    initial = {"name": notifier and notifier.name, "default": default == pk}  # a first notifier is the default
    form = NotifierForm(posted(request), initial=initial)
    if notifier:
        form.fields["url"].required = False
        form.fields["url"].help_text = _("Leave this empty to keep the stored URL.")

    async def save() -> str:
        given = {name: value for name, value in form.cleaned_data.items() if value != ""}
        await notifiers.save_notifier(request.actor, checked(notifiers.NotifierChange, given), notifier)
        return f"{LIST}?saved"

    return form_page(request, "reach/notifier.html", form, save, notifier=notifier, back=LIST)


@page("POST")
def send_test(request: PageRequest, pk: int) -> HttpResponse:
    notifier = request.actor.find(Notifier, pk)

    async def sent() -> HttpResponse:
        tested = await notifiers.send_test(request.actor, notifier)
        return await in_thread(lambda: render(request, "reach/deliveries.html", _log(request) | {"tested": tested}))

    return Later(sent)


@page("POST")
def delete(request: PageRequest, pk: int) -> HttpResponse:
    notifier = request.actor.find(Notifier, pk)
    notifiers.delete_notifier(request.actor, notifier)
    messages.success(request, _("Deleted %(name)s.") % {"name": notifier.name})
    return go_to(request, LIST)
