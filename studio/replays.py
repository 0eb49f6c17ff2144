"""Running the current profile and the draft on the profile's test cases."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.engine.queue import enqueue
from loops.errors import Conflict, Refusal
from loops.llm import prices
from loops.llm.types import Endpoint, Usage
from loops.models import Run
from loops.models.usage import AMOUNTS
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import changes, settings_of
from loops.teams.connections import find_endpoint
from loops.teams.spending import require_credit
from studio.cases import cases_of
from studio.drafts import lane_of, working_on
from studio.models import Case, Draft, Improvement, Replay, Result

AT_ONCE = 2
_UNKNOWN_USAGE = Usage(3000, 0, 300)  # stands in for an original run that used nothing


def sides_of(draft: Draft) -> dict[str, ProfileSettings]:
    """A draft that changes nothing needs no runs of its own."""
    current = settings_of(draft.profile) if draft.profile else draft.before
    return {"current": current} | ({"proposed": draft.after} if changes(current, draft.after) else {})


def likely_cost(draft: Draft, cases: Iterable[Case]) -> int:
    """In micro-credits: the tokens of the original runs, at each side's prices and for the rounds that it may take."""
    originals = [case.original for case in cases]
    sides = ((find_endpoint(draft.team, each.connection), each) for each in sides_of(draft).values())
    return sum(
        _cost(original, endpoint, side.max_rounds) + original["reply"]["microcredits"] * (side.output == "capsule")
        for endpoint, side in sides
        if endpoint
        for original in originals
    )


def _cost(original: dict[str, Any], endpoint: Endpoint, max_rounds: int) -> int:
    """Of the agent alone. A run that was ended by its round limit is expected to use up a higher one too."""
    *tokens, spent = (original[name] - original["reply"][name] for name in AMOUNTS)
    priced = prices.charge(endpoint, Usage(*tokens) if tokens[0] else _UNKNOWN_USAGE)
    cost = (priced.price_source == "estimate" and spent) or priced.microcredits
    took = original["rounds"] or 1
    return cost * (max_rounds if original["reason"] == "max_rounds" else min(took, max_rounds)) // took


def cases_to_replay(actor: Actor, draft: Draft) -> list[Case]:
    if Result.objects.filter(replay__draft=draft, run__status__in=Run.OPEN).exists():
        raise Conflict(_("A replay is still running. Wait for it, or stop it."), "busy")
    if not (cases := list(cases_of(actor, draft.profile_id))):
        raise Refusal(_("This profile has no test cases. Pin one of its runs first."), "no_cases")
    require_credit(actor.team)
    return cases


def replay(actor: Actor, draft: Draft) -> Replay:
    with working_on(actor, draft, idle=True) as draft:
        return add_replay(draft, cases_to_replay(actor, draft))


def add_replay(draft: Draft, cases: list[Case], improvement: Improvement | None = None) -> Replay:
    """On a locked draft. An improvement runs the current profile once, and its later replays reuse those runs."""
    sides = sides_of(draft)
    current = sides["current"].model_dump()
    made = Replay.objects.create(draft=draft, improvement=improvement, current=current, proposed=draft.settings)
    earlier = Result.objects.filter(replay__improvement=improvement, side="current").select_related("replay")
    known = {each.case_id: each for each in earlier if each.replay.current == current} if improvement else {}
    given, queued = {"draft": draft.pk, "improvement": improvement and improvement.pk}, 0
    for case in cases:
        shared = known.get(case.pk)
        for side in ("current", "proposed"):
            if shared and (side == "current" or side not in sides):
                run_id, called = shared.run_id, shared.called
            else:
                lane = lane_of(draft) if improvement else f"replay.{draft.pk}.{queued % AT_ONCE}"
                queued += 1
                run = enqueue(draft.team, Run.Kind.REPLAY, author_id=draft.author_id, lane=lane, input=given)
                run_id, called = run.pk, []
            shared = Result.objects.create(replay=made, case=case, side=side, run_id=run_id, called=called)
    return made
