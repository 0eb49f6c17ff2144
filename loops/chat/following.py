"""A run's answer for a client that can only be sent more text, never a correction."""

import time
from collections.abc import AsyncGenerator

from django.utils.translation import gettext as _

from loops import live
from loops.db import in_thread
from loops.engine.closing import cancel
from loops.engine.waiting import POLL_SECONDS
from loops.errors import Refusal
from loops.models import Run

PATIENCE_SECONDS = 20
HELD_BACK = 16  # so many characters could still turn out to open a block of reasoning


class NoAnswer(Refusal):
    status = 502


def _ended(run_id: int) -> Run | None:
    if not (run := Run.objects.defer("input").filter(pk=run_id).first()):
        raise NoAnswer(_("The run was deleted."), "deleted")
    if run.ended and not run.reply:
        raise NoAnswer(run.why_text or _("The run was stopped."), run.reason or run.status)
    return run if run.ended else None


async def follow(run: Run, *, as_written: bool) -> AsyncGenerator[str | Run]:
    """The reply in pieces, then the ended run. An empty piece says that it is still going. Leaving cancels the run.

    Only a main reply can be followed `as_written`: an agent's text is a draft until its run has ended.
    """
    sent, ended, news = "", None, None
    quiet_since = time.monotonic()
    try:
        async with live.listening((live.run if as_written else live.ending)(run.pk)) as hear:
            while not ended:
                if not news or news["what"] == "ended":
                    ended = await in_thread(_ended, run.pk)
                text = ended.reply if ended else news.get("text", "").strip() if news else ""
                if not text.startswith(sent) and (ended or not sent.startswith(text)):
                    message = _(
                        "The model began its reply again after a part was sent. Ask again, or turn streaming off."
                    )
                    raise NoAnswer(message, "reply_restarted")
                piece = text[len(sent) :] if ended or len(text) > HELD_BACK else ""
                if piece or time.monotonic() - quiet_since > PATIENCE_SECONDS:
                    sent, quiet_since = sent + piece, time.monotonic()
                    yield piece
                news = None if ended else await hear(POLL_SECONDS)
        yield ended
    finally:
        if not ended:
            live.spawn(in_thread, cancel, run)
