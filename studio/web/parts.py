"""The live parts of a draft's three tabs. The page and its socket render the same ones."""

from collections.abc import Callable
from typing import Any

from loops.access import Actor
from loops.models import Run
from loops.profiles.labels import described
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import changes
from studio import cases, drafts, editing, evidence, replays, review, scores
from studio.expectations import Expectations
from studio.models import Draft

Context = dict[str, Any]
SHOWN = 30  # of the latest turns or trials


def _status(actor: Actor, draft: Draft) -> Context:
    improvement = draft.improvements.select_related("best").order_by("pk").last()
    if improvement and improvement.best and improvement.best.proposed != draft.settings:
        improvement = None  # its verdict is not about the draft as it is now
    return {
        "newer": editing.newer_version(draft),
        "change_count": len(drafts.own_changes(draft)),
        "working": set(drafts.open_runs(draft).values_list("kind", flat=True)),
        "improvement": improvement,
        "attempts": improvement and improvement.turns.count(),
    }


def source_of(actor: Actor, draft: Draft) -> Run | None:
    return actor.all(Run).filter(pk=draft.source_id or 0).first()


def _edit(actor: Actor, draft: Draft) -> Context:
    return {
        "turns": list(draft.turns.select_related("run", "step").defer("step__state").order_by("-pk")[:SHOWN])[::-1],
        "source": source_of(actor, draft),
        "changes": review.review(draft) + (review.dropped(draft) if draft.is_open else []),
        "can_undo": draft.steps.exists(),
    }


def _try(actor: Actor, draft: Draft) -> Context:
    return {"trials": list(draft.trials.select_related("run").order_by("-pk")[:SHOWN])}


def cases_of(actor: Actor, profile_id: int | None, source: Run | None = None) -> Context:
    """The run that a draft was opened from is the first to be offered for pinning."""
    pinned = list(cases.cases_of(actor, profile_id))
    taken = {case.run_id for case in pinned}
    runs = dict.fromkeys(
        [*([source] if source and source.version_id else []), *evidence.recent_runs(actor, profile_id)]
    )
    return {
        "cases": [(case, list(Expectations.model_validate(case.expectations).checks())) for case in pinned],
        "unpinned": [run for run in runs if run.pk not in taken and run.trace_kept],
    }


def _replay(actor: Actor, draft: Draft) -> Context:
    context = cases_of(actor, draft.profile_id, source_of(actor, draft))
    context["cost"] = replays.likely_cost(draft, [case for case, _checks in context["cases"]])
    if replay := draft.replays.select_related("improvement__best").order_by("pk").last():
        replay = (replay.improvement and replay.improvement.best) or replay
        tested = changes(*(ProfileSettings.model_validate(each) for each in (replay.current, replay.proposed)))
        current = replays.sides_of(draft)["current"].model_dump()
        context |= {
            "table": scores.table(actor, replay),
            "outdated": draft.is_open and (replay.current, replay.proposed) != (current, draft.settings),
            "tested": described(draft.team, tested),
        }
    return context


TABS: dict[str, tuple[Callable[[Actor, Draft], Context], tuple[str, ...]]] = {
    "edit": (_edit, ("turns", "changes")),
    "try": (_try, ("trials",)),
    "replay": (_replay, ("cases", "results")),
}


def context_of(actor: Actor, draft_id: int, tab: str) -> Context:
    draft = actor.find(Draft, draft_id, "profile__current", "team")
    shared = {"draft": draft, "tab": tab, "here": f"/studio/{draft.pk}", "editable": draft.is_open and actor.can_edit}
    return shared | _status(actor, draft) | TABS[tab][0](actor, draft)


def templates_of(tab: str) -> list[str]:
    return [f"studio/parts/{name}.html" for name in ("actions", "status", *TABS[tab][1])]
