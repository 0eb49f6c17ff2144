"""The tool that ends a run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from loops.agent.tool import Arguments, Effect, Signature, Tool, ToolError

_TEMPLATE_TAG = re.compile(r"</?tool_(?:call|response)>")  # small models give one of these as their whole answer
Capsule = Annotated[str, Field(description="Your complete answer, in full sentences.")]


@dataclass(frozen=True, slots=True)
class Verdict:
    text: str
    failed: bool


def _finalize(capsule_text: Capsule) -> Verdict:
    """Give your answer and end the run. Call it as soon as you know enough: nobody sees any other text."""
    return _finalize_task(capsule_text)


def _finalize_task(
    capsule_text: Capsule, failed: Annotated[bool, Field(description="true only if you could not do the job.")] = False
) -> Verdict:
    """End the run with your report. Call it last, after the other tools have given you the facts."""
    if not _TEMPLATE_TAG.sub("", capsule_text).strip():
        raise ToolError("FINALIZE_EMPTY", "capsule_text is blank.", "Call finalize again with your answer in it.")
    return Verdict(capsule_text.strip(), failed)


def _tool(function: Callable[..., Verdict]) -> Tool:
    signature = Signature(function, "finalize")

    async def run(arguments: Arguments) -> Verdict:
        return function(**signature.check(arguments))

    return Tool(signature.spec, Effect.LOCAL, run)


FINALIZE = _tool(_finalize)
FINALIZE_TASK = _tool(_finalize_task)
