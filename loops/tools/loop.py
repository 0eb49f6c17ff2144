"""The tools with which an agent steers its own loop."""

from typing import Annotated, Any

from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.notifying.deliveries import notify_from_run
from loops.tools.catalogue import declared
from loops.tools.context import ToolContext

MIN_DELAY, MAX_DELAY = 60, 3600


@declared(Effect.LOCAL)
async def schedule_wakeup(
    context: ToolContext,
    delay_seconds: Annotated[float, Field(description="60 to 3600.", allow_inf_nan=False)],
    reason: Annotated[str, Field(description="What you are waiting for, in a few words.")] = "",
) -> dict[str, Any]:
    """Run this task again after a delay. Call it before or with finalize; without it, the loop ends."""
    seconds = round(min(max(delay_seconds, MIN_DELAY), MAX_DELAY))
    context.pending.wakeup = (seconds, reason.strip()[:300])
    return {"delay_seconds": seconds}


@declared(Effect.LOCAL)
async def loop_stop(context: ToolContext, reason: str = "", task_id: str = "") -> dict[str, Any]:
    """End a scheduled task of this chat for good. Only when the user asks for that, or its goal has been reached."""
    tasks = context.scene.tasks
    task_id = task_id.strip().lower() or context.scene.task_id or (next(iter(tasks)) if len(tasks) == 1 else "")
    if task_id not in tasks:
        listed = "; ".join(f"{key} ({prompt})" for key, prompt in tasks.items())
        raise ToolError("TASK_NOT_FOUND", "Say which task to stop.", f"Use one of these as task_id: {listed}")
    context.pending.stops[task_id] = reason.strip()[:300]
    return {"stopped": task_id}


@declared(Effect.OUTSIDE)
def notify(context: ToolContext, text: Annotated[str, Field(max_length=4000)]) -> dict[str, Any]:
    """Send the user a notification. Only for news that needs their attention, never for "no change"."""
    if not (text := text.strip()):
        raise ToolError("NOTIFY_EMPTY", "The text is blank.", "Say what happened.")
    queued = notify_from_run(context.run, text)
    return {"queued": True} if queued else {"queued": False, "why": "The user has already been told this."}
