"""What an endpoint has been found to need, and how that is learned from its refusals."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from loops.i18n import gettext as _
from loops.llm.diagnosis import Refused
from loops.llm.types import Endpoint

_REQUIRED = ("model", "stream", "tools", "store")
_OUT_OF_RANGE = re.compile("too (large|high|low|small)|between|(less|greater) than|range|(above|below) m|at most|[<>]=")
_LATE_SYSTEM = re.compile(r"system\W+(message|role|prompt)|role\W+system|roles must alternate|last role")


@dataclass(slots=True)
class Quirks:
    model: str = ""  # what was learned holds for this model alone
    omit: list[str] = field(default_factory=list)
    max_completion_tokens: bool = False
    reasoning_off: bool = False
    reasoning_required: bool = False
    responses: bool = False
    one_system_message: bool = False
    alternating: bool = False
    short_ids: bool = False
    signature_required: bool = False
    context_window: int | None = None

    @classmethod
    def of(cls, endpoint: Endpoint) -> Self:
        learned = endpoint.learned
        if not learned or learned.get("model", endpoint.model) != endpoint.model:
            return cls(endpoint.model)
        known = {each.name: learned[each.name] for each in fields(cls) if each.name in learned}
        return replace(cls(endpoint.model), **known)

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def allowed(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in self.omit} if self.omit else values

    def adapt(self, fault: Refused, sent: Collection[str], late_system: bool) -> tuple[str, str] | None:
        """Makes the one change that answers a refusal, and returns its name and a sentence for the trace.

        `sent` names the request's fields. No change is made twice, so adapting always ends.
        """
        words = f"{fault.code} {fault.param} {fault.words}".lower()
        # A chat template's objection arrives as a 500 from some local servers.
        if (
            late_system
            and not self.one_system_message
            and fault.status in (400, 422, 500)
            and _LATE_SYSTEM.search(words)
        ):
            self.one_system_message = True
            return "one_system_message", _("This model takes one system message, so later ones now go as user text.")
        if not self.alternating and fault.status in (400, 422, 500) and "roles must alternate" in words:
            self.alternating = self.one_system_message = True
            return "alternating", _("This model needs the two sides to take turns, so a missing turn is now filled in.")
        if fault.name not in ("bad_request", "tools_unsupported", "wrong_address"):
            return None
        on_chat = "messages" in sent
        if on_chat and (change := self._adapt_chat(words, sent)):
            return change
        if fault.name != "bad_request" or _OUT_OF_RANGE.search(words):
            return None  # a value out of range is for its owner to correct
        optional = [name for name in sent if name not in (*_REQUIRED, "messages", "input", *self.omit)]
        if named := [(match.start(), name) for name in optional if (match := re.search(rf"\b{name}\b", words))]:
            name = min(named)[1]
            self.omit = [*self.omit, name]
            return f"omit_{name}", _("This model refuses %(name)s, so it is now left out.") % {"name": name}
        return None

    def _adapt_chat(self, words: str, sent: Collection[str]) -> tuple[str, str] | None:
        if "reasoning_content" in words:
            if not self.reasoning_required and re.search("missing|required|must be passed", words):
                self.reasoning_required = True
                return "reasoning_required", _("This model needs a reasoning field on each of its earlier answers.")
            return None
        tools_clash = "tools" in sent and "reasoning" in words and "tool" in words
        if tools_clash and not self.reasoning_off:
            self.reasoning_off = True
            return "reasoning_off", _("This model cannot both reason and call tools here, so reasoning is now off.")
        none_refused = "tools" in sent and self.reasoning_off and "reasoning" in words
        if none_refused or "v1/responses" in words:
            self.responses = True
            return "responses", _("This model needs the Responses API, which is now used.")
        if "max_tokens" in sent and re.search("max_completion_tokens|(unsupported.*max_tokens)", words):
            if _OUT_OF_RANGE.search(words):
                return None
            self.max_completion_tokens = True
            return "max_completion_tokens", _("This model takes its output limit as max_completion_tokens.")
        if not self.signature_required and "missing a thought_signature" in words:
            self.signature_required = True
            return "signature_required", _("Calls that this model did not sign now carry a placeholder signature.")
        if not self.short_ids and re.search("tool.call.id.*(length|a-z|too long)", words):
            self.short_ids = True
            return "short_ids", _("This model needs call ids of nine characters, which are now sent.")
        return None
