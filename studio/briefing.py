"""What the studio's agent is told. It is short, so that a small model can follow it."""

from collections.abc import Iterator
from typing import Any

import orjson
from pydantic import BaseModel

from loops.access import Actor
from loops.models import Connection, Preset
from loops.profiles.labels import LINKS
from loops.profiles.versions import offered
from loops.text import shorten
from studio import evidence, scores
from studio.models import Draft, Turn

PROMPT = """\
You edit the draft profile of another agent. Change only what the user asks for, with profile_set or prompt_replace. \
Then call finalize and say what you changed, in the user's language.
That agent calls tools in rounds until it calls finalize. It fails when its prompt does not say when to call \
finalize, names a tool that is off, or lets it repeat a failing call. Mend the prompt before you raise a limit. \
Fewer tools make cheaper rounds."""
MAX_LISTED = 40


def describe(actor: Actor, draft: Draft) -> str:
    settings = draft.after
    lines = ["The draft's fields:", *_fields(settings)]
    for name, model in LINKS.items():
        if choices := [f"{row.pk} ({_about(row)})" for row in actor.all(model).order_by("pk")[:MAX_LISTED]]:
            lines.append(f"Choices for {name}: null (the default), {', '.join(choices)}")
    switches = [
        (each, settings.is_on(each.namespace, each.verb, each.default)) for each in offered(actor.team).values()
    ]
    if on := [f"tools.{each.namespace}.{each.verb}" for each, is_on in switches if is_on]:
        lines.append(f"Tools that are true: {', '.join(on)}")
    for each in [each for each, is_on in switches if not is_on][:MAX_LISTED]:
        lines.append(f"tools.{each.namespace}.{each.verb} = false ({shorten(str(each.summary), 80)})")
    lines.append(f"system_prompt:\n<prompt>\n{settings.system_prompt}\n</prompt>")
    if source := evidence.readable_runs(actor, draft).filter(pk=draft.source_id or 0).first():
        lines.append(f"The user came from this run, which run_read shows: {_json(evidence.summary(source))}")
    return "\n".join(lines)


def _about(row: Connection | Preset) -> str:
    if isinstance(row, Connection) and row.input_price is not None:
        return f"{row.name}, US${row.input_price.normalize():f} per million input tokens"
    return row.name


def _fields(settings: BaseModel, prefix: str = "") -> Iterator[str]:
    """Each with its value, and with its limits as the profile declares them."""
    for name, schema in settings.model_json_schema()["properties"].items():
        value = getattr(settings, name)
        if isinstance(value, BaseModel):
            yield from _fields(value, f"{name}.")
        elif name not in ("system_prompt", "tools", "allowed"):
            limits = " or ".join(schema.get("enum", ()))
            limits = f"{schema['minimum']} to {schema['maximum']}" if "maximum" in schema else limits
            yield f"{prefix}{name} = {_json(value)}" + (f" ({limits})" if limits else "")


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def request(actor: Actor, turn: Turn) -> str:
    """The user's words. In an improvement, they are its goal, and the last replay's failures follow."""
    replay = turn.improvement.replays.order_by("pk").last() if turn.improvement else None
    if not replay:
        return turn.text
    lines = [f"Goal: {turn.text}", "The draft was replayed on its test cases. Change it so that these pass too:"]
    for row in scores.table(actor, replay).rows:
        if row.proposed.passed is False:
            unmet = {check.name: check.wanted for check in row.proposed.checks if not check.met}
            lines.append(_json({"case": row.case.title, "unmet": unmet} | evidence.summary(row.proposed.run)))
    return "\n".join(lines)
