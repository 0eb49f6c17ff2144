"""Why a run did not complete, in words."""

from dataclasses import dataclass

from django.utils.translation import gettext_noop

from loops.agent.guards import Outcome
from loops.wording import Wording, worded, worded_fault

_REASONS = {
    "max_rounds": gettext_noop("The agent reached its round limit before it finished."),
    "wall_clock": gettext_noop("The agent reached its time limit (the wall clock) before it finished."),
    "no_tool_call_streak": gettext_noop("The agent called no tool for three rounds in a row, so it never finished."),
    "interrupted": gettext_noop("The server stopped during this run. It is not repeated, as its tools may have acted."),
    "empty_reply": gettext_noop("The reply model answered with no text."),
    "reply_timeout": gettext_noop("The reply model did not finish within the profile's time limit."),
    "internal_error": gettext_noop("qloop itself failed during this run. The server's log has the details."),
}


@dataclass(slots=True)
class Explained(Outcome):
    """An outcome that brings its own words."""

    why: Wording | None = None


def explain(outcome: Outcome) -> Wording | None:
    if isinstance(outcome, Explained):
        return outcome.why
    if outcome.fault:
        return worded_fault(outcome.fault.name, outcome.fault.words)
    if outcome.reason == "agent":
        return worded(gettext_noop("The agent could not do the job: %(text)s"), text=outcome.explanation)
    return worded(_REASONS[outcome.reason]) if outcome.reason in _REASONS else None
