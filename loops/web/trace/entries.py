"""A run's events as the panel shows them: each with a colour, a sentence and, if it took time, a bar."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from loops.agent.guards import Outcome
from loops.engine.outcomes import explain
from loops.llm.faults import describe
from loops.models import Event
from loops.templatetags.figures import duration
from loops.text import shorten
from loops.wording import translated

WARNINGS = ("llm_retry", "llm_adapted", "llm_fallback", "context_shortened", "llm_warning", "budget_exhausted")
TONES = {
    "run_started": "system",
    "llm_request": "assistant",
    "llm_response": "assistant",
    "tool_call": "assistant",
    "tool_result": "tool",
    "tool_error": "error",
    "agent_no_tool_call": "user",
    "capsule_injected": "system",
    "approval_requested": "info",
    "approval_decided": "info",
    "run_finished": "system",
} | dict.fromkeys(WARNINGS, "warning")


@dataclass(frozen=True)
class Entry:
    seq: int
    type: str
    at: datetime
    offset_ms: int  # from the start of the run
    data: dict[str, Any]
    main_reply: bool = False  # the request for it, or the answer

    @classmethod
    def of(cls, event: Event, began: datetime, reply_round: int | None = None) -> Entry:
        data, offset = event.data, max(round((event.at - began).total_seconds() * 1000), 0)
        main_reply = reply_round is not None and data.get("round") == reply_round
        return cls(event.seq, event.type, event.at, offset, data, main_reply)

    @property
    def known(self) -> bool:
        return self.type in TONES

    @property
    def tone(self) -> str:
        return self.data.get("status", "") if self.type == "run_finished" else TONES.get(self.type, "system")

    @property
    def subject(self) -> str:
        """The round or tool that the event is about."""
        if self.main_reply:
            return _("Main reply")
        if self.type in ("llm_request", "llm_response"):
            return _("Round %(number)s") % {"number": self.data.get("round", "")}
        return shorten(str(self.data.get("name") or self.data.get("tool") or ""), 80)

    @property
    def result(self) -> Any:
        """What a tool answered, without the wrapping that every success has."""
        body = self.data.get("result")
        if not isinstance(body, dict) or body.get("ok") is not True:
            return body
        rest = {name: each for name, each in body.items() if name != "ok"}
        return rest["data"] if rest.keys() == {"data"} else rest or body

    @property
    def bar(self) -> dict[str, int] | None:
        if self.type == "llm_retry":
            start, length = self.offset_ms, self.data.get("wait_ms", 0)
        elif self.type in ("llm_response", "tool_result", "tool_error"):
            length = self.data.get("duration_ms", 0)
            start = max(self.offset_ms - length, 0)
        else:
            return None
        return {"start": start, "length": length, "end": start + max(length, 1)}

    @property
    def remark(self) -> str:
        """A sentence for what is neither said by the model nor answered by a tool."""
        data = self.data
        cause = describe(data["fault"], data.get("message", "")) if "fault" in data and self.known else ""
        match self.type:
            case "llm_retry":
                values = {"number": data.get("attempt"), "cause": cause, "wait": duration(data.get("wait_ms"))}
                return _("Attempt %(number)s failed; trying again in %(wait)s. %(cause)s") % values
            case "llm_fallback":
                values = {"name": data.get("connection"), "cause": cause}
                return _("Changed to the fallback connection “%(name)s”. %(cause)s") % values
            case "llm_adapted":
                return _("The request was adapted to this endpoint: %(how)s") % {"how": data.get("message")}
            case "context_shortened":
                values = {"results": data.get("results"), "tokens": data.get("tokens")}
                return (
                    _("Old tool results were shortened to fit (%(results)s of them), by about %(tokens)s tokens.")
                    % values
                )
            case "llm_warning":
                return data.get("message", "")
            case "budget_exhausted":
                why = explain(Outcome("budget_exhausted", data.get("reason", "")))
                return translated(why) if why else ""
            case "agent_no_tool_call":
                return _("No tool was called (%(count)s in a row).") % {"count": data.get("streak")}
            case "approval_requested":
                return _("Waiting for someone to approve this call.")
            case "approval_decided":
                decided = {"approved": _("%(name)s approved the call."), "denied": _("%(name)s denied the call.")}
                unanswered = _("Nobody answered in time, so the call was denied.")
                return decided.get(data.get("status", ""), unanswered) % {"name": data.get("by") or _("A member")}
        return ""
