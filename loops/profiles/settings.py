"""A profile's fields and their limits. The form, the API, imports and the studio all go by these."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from loops.agent.guards import Limits
from loops.i18n import gettext_noop

DEFAULT_PROMPT = (
    "You are a careful assistant that works with tools. Look up what you need, and no more. "
    "As soon as you can answer, call finalize with the whole answer, in the user's language. "
    "If something could not be checked, say so rather than guess."
)
STORY_PROMPT = (
    "You research a story before its next reply is written. Check the chat, the lorebooks and the memory for "
    "the people, places and promises that the last message touches. After a few look-ups, call finalize with "
    "a short brief for the writer: the facts that matter now, and what must not be contradicted. "
    "Do not write the reply itself."
)


def _field(default: Any, title: str, description: str = "", **limits: Any) -> Any:
    return Field(default, title=title, description=description or None, **limits)


def bounds(field: FieldInfo) -> dict[str, Any]:
    """The limits that a field declares: `ge`, `le`, `min_length`, `max_length`."""
    names = ("ge", "le", "min_length", "max_length")
    return {name: getattr(each, name) for each in field.metadata for name in names if hasattr(each, name)}


class CapsuleInject(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    position: Literal["before_prompt", "after_prompt", "in_chat"] = _field("in_chat", gettext_noop("Position"))
    depth: int = _field(0, gettext_noop("Depth"), gettext_noop("How many messages come after it."), ge=0, le=10_000)
    role: Literal["system", "user", "assistant"] = _field("system", gettext_noop("Role"))
    instruction: str = _field(
        "", gettext_noop("Instruction"), gettext_noop("Goes just before the capsule."), max_length=20_000
    )


class ProfileSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    system_prompt: str = _field(
        DEFAULT_PROMPT,
        gettext_noop("System prompt"),
        gettext_noop("The agent's role and task. Say when it should call finalize."),
        max_length=100_000,
    )
    max_rounds: int = _field(
        20, gettext_noop("Round limit"), gettext_noop("A round is one model request and its tool calls."), ge=1, le=50
    )
    wall_clock_budget_ms: int = _field(300_000, gettext_noop("Time limit of a run (ms)"), ge=1000, le=3_600_000)
    tool_timeout_ms: int = _field(30_000, gettext_noop("Time limit of a tool call (ms)"), ge=100, le=3_600_000)
    output: Literal["reply", "capsule"] = _field(
        "reply",
        gettext_noop("Output"),
        gettext_noop(
            "Whether the agent's result is the reply itself, or a brief (capsule) for the chat's reply model."
        ),
    )
    connection: int | None = _field(None, gettext_noop("Connection"), gettext_noop("Blank means the team's default."))
    preset: int | None = _field(None, gettext_noop("Prompt preset"), gettext_noop("Blank means the team's default."))
    capsule_inject: CapsuleInject = CapsuleInject()
    tools: dict[str, dict[str, bool]] = _field({}, gettext_noop("Tools"))
    allowed: list[str] = _field(
        [],
        gettext_noop("Allowed without asking"),
        gettext_noop("Tools, as namespace.verb, that may change things without approval."),
        max_length=1000,
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_rounds, self.wall_clock_budget_ms, self.tool_timeout_ms)

    def is_on(self, namespace: str, verb: str, default: bool = False) -> bool:
        return self.tools.get(namespace, {}).get(verb, default)


STORY_SETTINGS = ProfileSettings(system_prompt=STORY_PROMPT, output="capsule")
