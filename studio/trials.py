"""Trying a draft once, on a chat or on a sample prompt."""

from django.utils.translation import gettext as _

from loops.access import Actor
from loops.engine.queue import enqueue
from loops.errors import Refusal
from loops.models import Chat, Run
from studio.conversation import checked_text
from studio.drafts import working_on
from studio.models import Draft, Trial


def try_draft(actor: Actor, draft: Draft, prompt: str = "", chat: Chat | None = None) -> Run:
    """The prompt follows the chat's last floor. With no prompt, the chat's last user message is answered anew."""
    with working_on(actor, draft) as draft:
        if prompt.strip():
            prompt, length = checked_text("prompt", prompt), chat.length if chat else 0
        elif chat and (asked := chat.messages.filter(role="user", hidden=False).order_by("floor").last()):
            prompt, length = asked.text, asked.floor
        else:
            raise Refusal(_("Write a sample prompt, or choose a chat that has a message to answer."), "no_prompt")
        lane, given = f"trial.{draft.pk}", {"draft": draft.pk}
        run = enqueue(actor.team, Run.Kind.TRIAL, author=actor.user, lane=lane, attended=True, input=given)
        Trial.objects.create(draft=draft, run=run, chat=chat, prompt=prompt, length=length, settings=draft.settings)
    return run
