"""A draft's pages. An act that answers 204 shows its result through the page's socket."""

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from loops.errors import Refusal
from loops.models import Chat, Profile, ProfileVersion, Role, Run
from loops.profiles.labels import described
from loops.web.pages import PageRequest, go_to, page, page_of, posted, shown_on, status_of
from studio import conversation, drafts, editing, improving
from studio.models import Draft, Turn
from studio.web import parts
from studio.web.forms import NameForm

OFFERED_CHATS = 50


def done() -> HttpResponse:
    return HttpResponse(status=204)


@page()
def index(request: PageRequest) -> HttpResponse:
    asked = Turn.objects.filter(draft=OuterRef("pk")).order_by("-pk").values("text")[:1]
    rows = request.actor.all(Draft).filter(status=Draft.Status.OPEN).select_related("profile").order_by("-updated_at")
    shown = page_of(request, rows.annotate(asked=Subquery(asked)), 25)
    counted = [(draft, len(drafts.own_changes(draft))) for draft in shown]
    return render(request, "studio/index.html", {"page": shown, "drafts": counted})


@page("POST")
def new(request: PageRequest) -> HttpResponse:
    actor, given = request.actor, request.POST
    profile = actor.find(Profile, given["profile"]) if given.get("profile") else None
    source = actor.find(Run, given["run"]) if given.get("run") else None
    draft = drafts.resume_draft(actor, profile, source)
    return go_to(request, f"/studio/{draft.pk}{'/replay' if 'replay' in given else ''}")


@page()
def show(request: PageRequest, draft_id: int, tab: str) -> HttpResponse:
    context = parts.context_of(request.actor, draft_id, tab)
    if tab == "try":  # on the chat and the prompt of the run that it was opened from, unless another is chosen
        source = context["source"] = parts.source_of(request.actor, context["draft"])
        chats = request.actor.all(Chat).only("title").order_by("-updated_at")[:OFFERED_CHATS]
        context["chats"] = dict.fromkeys([*([source.chat] if source and source.chat else []), *chats])
    return render(request, f"studio/{tab}.html", context)


@page("POST")
def ask(request: PageRequest, draft_id: int) -> HttpResponse:
    conversation.ask(request.actor, request.actor.find(Draft, draft_id), request.POST.get("text", ""))
    return done()


@page("POST")
def choose(request: PageRequest, draft_id: int, keep: bool) -> HttpResponse:
    act = editing.keep if keep else editing.drop
    act(request.actor, request.actor.find(Draft, draft_id), request.POST.get("field", ""))
    return done()


@page("POST")
def undo(request: PageRequest, draft_id: int) -> HttpResponse:
    editing.undo(request.actor, request.actor.find(Draft, draft_id))
    return done()


@page("GET", "POST")
def merge(request: PageRequest, draft_id: int) -> HttpResponse:
    draft = request.actor.find(Draft, draft_id)
    request.actor.require(Role.EDITOR)
    if not (newer := editing.newer_version(draft)):
        raise Refusal(_("The draft is already based on the profile's current version."))
    if request.method == "POST":
        seen = newer.number if request.POST.get("version") == str(newer.number) else 0
        editing.merge(request.actor, draft, seen, [field for field, side in request.POST.items() if side == "theirs"])
        return done()
    return _merge_dialog(request, draft, newer)


def _merge_dialog(request: PageRequest, draft: Draft, newer: ProfileVersion) -> HttpResponse:
    clashes = described(draft.team, editing.clashes(draft, newer))
    return render(request, "studio/merge.html", {"draft": draft, "newer": newer, "clashes": clashes})


@page("GET", "POST")
def apply(request: PageRequest, draft_id: int) -> HttpResponse:
    """A dialog that shows the changes once more and asks a new profile's name, unless a merge must come first."""
    context = parts.context_of(request.actor, draft_id, "edit")
    request.actor.require(Role.EDITOR)
    if newer := context["newer"]:
        return _merge_dialog(request, context["draft"], newer)
    form = NameForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            drafts.apply(request.actor, context["draft"], form.cleaned_data["name"])
            return go_to(request, context["here"])
    return render(request, "studio/apply.html", context | {"form": form}, status=status_of(form))


@page("POST")
def stop(request: PageRequest, draft_id: int) -> HttpResponse:
    improving.stop(request.actor, request.actor.find(Draft, draft_id))
    return done()


@page("POST")
def discard(request: PageRequest, draft_id: int) -> HttpResponse:
    improving.stop(request.actor, request.actor.find(Draft, draft_id), discard=True)
    messages.success(request, _("The draft was discarded."))
    return go_to(request, "/studio")
