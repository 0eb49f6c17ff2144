"""Pinning past runs as a profile's test cases."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import writing
from loops.errors import Conflict, Refusal
from loops.models import Charge, Chat, Profile, Role, Run
from loops.models.usage import AMOUNTS
from loops.profiles.versions import offered
from loops.text import shorten
from loops.validation import FieldRefusal, checked
from studio import recording
from studio.evidence import REAL_KINDS
from studio.expectations import Expectations
from studio.models import Case

MAX_CASES = 50
_UNSWITCHED = ("finalize", "schedule_wakeup", "loop_stop", "notify")
_ORIGINAL = ("status", "reason", "rounds", *AMOUNTS)


def cases_of(actor: Actor, profile_id: int | None) -> QuerySet[Case]:
    return actor.all(Case).filter(profile_id=profile_id or 0).defer("recording").order_by("pk")


def tool_names(actor: Actor) -> list[str]:
    return [*(each.name for each in offered(actor.team).values()), *_UNSWITCHED]


def pin(actor: Actor, run: Run) -> Case:
    """Pinning a run again gives the case that it already is."""
    actor.require(Role.EDITOR)
    if run.kind not in REAL_KINDS or not run.version:
        raise Refusal(_("Only a run of a chat, a task or an API call on a saved profile can be pinned."), "no_profile")
    if not run.ended:
        raise Conflict(_("Pin this run once it has ended."), "busy")
    pinned = Case.objects.filter(run=run)
    if case := pinned.first():
        return case
    copy = recording.copy_of(run)
    chat = actor.find(Chat, chat_id) if (chat_id := copy["scene"]["chat_id"]) else None
    prompt = recording.prompt_of(copy) if not run.task else run.task.prompt
    with writing():
        profile = Profile.objects.select_for_update(no_key=True).get(pk=run.version.profile_id)
        if Case.objects.filter(profile=profile).count() >= MAX_CASES:
            raise Refusal(_("A profile has at most %(limit)s test cases. Unpin one first.") % {"limit": MAX_CASES})
        return pinned.first() or Case.objects.create(
            team=actor.team,
            profile=profile,
            chat=chat,
            private=not run.chat_id,
            author_id=run.author_id,
            run=run,
            title=shorten(" ".join(prompt.split()), 120) or f"#{run.pk}",
            expectations=Expectations().model_dump(),
            original={name: getattr(run, name) for name in _ORIGINAL} | {"reply": _spent_on_reply(run)},
            recording=copy,
        )


def _spent_on_reply(run: Run) -> dict[str, int]:
    """The main reply's part of the run's totals. It is the last request, and may go to another connection."""
    last = run.events.filter(type="llm_request").order_by("-seq").first()
    charges = Charge.objects.filter(run_id=run.pk, at__gte=last.at) if last and "purpose" in last.data else ()
    return {name: sum(getattr(charge, name) for charge in charges) for name in AMOUNTS}


def expect(actor: Actor, case: Case, given: Mapping[str, Any]) -> Case:
    """Changes the expectations that are given. A misspelt tool is refused: avoiding it could never fail."""
    actor.require(Role.EDITOR)
    expectations, known = checked(Expectations, case.expectations | dict(given)), tool_names(actor)
    for field in ("calls", "avoids"):
        if unknown := sorted({*getattr(expectations, field)} - {*known, *case.expectations[field]}):
            raise FieldRefusal({field: _("There is no tool %(name)s.") % {"name": unknown[0]}})
    if both := sorted({*expectations.calls} & {*expectations.avoids}):
        raise FieldRefusal({"avoids": _("A run cannot both call and avoid %(name)s.") % {"name": both[0]}})
    case.expectations = expectations.model_dump()
    with writing():
        case.save(update_fields=["expectations"])
    return case


def unpin(actor: Actor, case: Case) -> None:
    actor.require(Role.EDITOR)
    with writing():
        case.delete()
