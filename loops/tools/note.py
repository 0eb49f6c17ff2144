from typing import Annotated

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.chat.notes import MAX_NOTE_BYTES
from loops.tools.catalogue import tool
from loops.tools.context import ToolContext


@tool(Effect.LOCAL, _("Keep a short note for later runs in the same chat."))
async def note_add(context: ToolContext, text: Annotated[str, Field(description="One short fact.")]) -> None:
    """Keep a note for your later runs in this chat. The user does not see it as an answer."""
    if not (text := text.strip()):
        raise ToolError("NOTE_EMPTY", "The note is blank.", "Put the fact to keep in text.")
    if (size := len(text.encode())) > MAX_NOTE_BYTES:
        raise ToolError("NOTE_TOO_LONG", f"The note has {size} bytes; {MAX_NOTE_BYTES} fit.", "Shorten or split it.")
    context.pending.notes.append(text)
