"""Improve until it passes: replay, patch, replay again.

Nothing waits in memory. The transaction that ends one run queues the next or ends the improvement with its reason,
so a restart can only interrupt a run, and that ends the improvement visibly.
"""

from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops.access import Actor
from loops.credits import as_text, to_micro
from loops.errors import Refusal
from loops.models import Charge, Membership, Role, Run
from loops.profiles.settings import ProfileSettings
from loops.validation import FieldRefusal
from loops.wording import Wording, worded
from studio import scores
from studio.cases import cases_of
from studio.conversation import add_turn, checked_text
from studio.drafts import cancel_runs, locked, working_on
from studio.editing import begin_step, store
from studio.expectations import is_telling
from studio.models import Draft, Improvement
from studio.replays import add_replay, cases_to_replay, likely_cost

MAX_ATTEMPTS = 8
MAX_CAP = 1_000_000
_STOPPED = worded(gettext_noop("It was stopped."))
_NO_CASES = worded(gettext_noop("No test case with an expectation is left."))


def author_of(draft: Draft) -> Actor | None:
    """Unless they have left the team, or may no longer edit in it."""
    members = Membership.objects.select_related("team", "user").filter(team_id=draft.team_id, user_id=draft.author_id)
    return next((actor for actor in map(Actor, members) if actor.can_edit), None)


def improve(actor: Actor, draft: Draft, goal: str, max_credits: Decimal) -> Improvement:
    with working_on(actor, draft, idle=True) as draft:
        goal = checked_text("goal", goal)
        if not (max_credits.is_finite() and 0 < max_credits <= MAX_CAP):
            raise FieldRefusal({"max_credits": _("Use a number above 0, up to %(limit)s.") % {"limit": MAX_CAP}})
        cases = cases_to_replay(actor, draft)
        if not any(any(case.expectations.values()) for case in cases):
            raise Refusal(_("Give at least one test case an expectation, so that there is something to pass."))
        if (cap := to_micro(max_credits)) < (cost := likely_cost(draft, cases)):
            message = _("The first replay alone is likely to cost %(credits)s credits. Give a higher cap.")
            raise FieldRefusal({"max_credits": message % {"credits": as_text(cost)}})
        improvement = Improvement.objects.create(draft=draft, goal=goal, cap=cap)
        add_replay(draft, cases, improvement)
    return improvement


def advance(improvement_id: int, run: Run) -> None:
    """Counts what the run cost and takes the next step, in the transaction that ends it."""
    stored = Improvement.objects.filter(pk=improvement_id)
    if not stored.exists():
        return
    with locked(run.input["draft"]) as draft:
        improvement = stored.get()
        for microcredits in Charge.objects.filter(run_id=run.pk).values_list("microcredits", flat=True):
            improvement.pay(microcredits)
        improvement.save()
        if not improvement.running:
            return
        actor = author_of(draft)
        if not (actor and is_telling(run)):
            _end(draft, improvement, run.why or _STOPPED)
        elif why := (_replay_patch if run.kind == Run.Kind.STUDIO else _judge)(actor, draft, improvement):
            _end(draft, improvement, why)


def _replay_patch(actor: Actor, draft: Draft, improvement: Improvement) -> Wording | None:
    if draft.settings in improvement.replays.values_list("proposed", flat=True):
        return worded(gettext_noop("The studio found nothing new to try."))
    if not (cases := list(cases_of(actor, draft.profile_id))):
        return _NO_CASES
    if why := improvement.shortfall():
        return why
    made = add_replay(draft, cases, improvement)
    # A draft that is back at the current profile reuses its runs, so no run's end would come to judge it.
    return _judge(actor, draft, improvement) if scores.table(actor, made).ended else None


def _judge(actor: Actor, draft: Draft, improvement: Improvement) -> Wording | None:
    table = scores.table(actor, improvement.replays.latest("pk"))
    if not table.ended or improvement.turns.filter(run__status__in=Run.OPEN).exists():
        return None
    attempts = improvement.turns.count()
    if table.proposed.passes:
        if attempts:
            return worded(gettext_noop("Every test case passes."))
        return worded(gettext_noop("Every test case passes already. Add an expectation that states your goal."))
    if not table.proposed.expected:
        return _NO_CASES
    if attempts >= MAX_ATTEMPTS:
        return worded(gettext_noop("It gave up after %(count)s attempts."), count=attempts)
    if not (why := improvement.shortfall()):
        add_turn(draft, improvement.goal, improvement)
    return why


def _end(draft: Draft, improvement: Improvement, why: Wording) -> None:
    """Leaves the draft at the best settings that were replayed in full. Of two as good, the earlier stands."""
    actor = author_of(draft)
    tables = [scores.table(actor, each) for each in improvement.replays.order_by("pk")] if actor else []
    whole = [each for each in tables if each.rows and all(is_telling(row.proposed.run) for row in each.rows)]
    if best := max(whole, key=lambda each: (each.proposed.passed, each.proposed.checks_met), default=None):
        improvement.best, improvement.passed = best.replay, best.proposed.passes
        if draft.settings != best.replay.proposed:
            begin_step(draft)
            store(draft, ProfileSettings.model_validate(best.replay.proposed))
    improvement.running, improvement.why = False, why
    improvement.save()


def stop(actor: Actor, draft: Draft, *, discard: bool = False) -> None:
    """Stops whatever is running for the draft."""
    actor.require(Role.EDITOR)
    with locked(draft.pk) as draft:
        for improvement in draft.improvements.filter(running=True):
            _end(draft, improvement, _STOPPED)
        if discard and draft.is_open:
            draft.status = Draft.Status.DISCARDED
            draft.save()
    cancel_runs(draft)
