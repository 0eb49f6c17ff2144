"""What a person does in a chat: send a message or a command, or ask for another reply."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from loops.access import Actor
from loops.chat import floors
from loops.chat.chats import close_chat
from loops.chat.turn import TASK_REPORT
from loops.db import writing
from loops.engine.queue import enqueue
from loops.errors import Refusal
from loops.models import Chat, Role, Run, Task
from loops.scheduling import line
from loops.scheduling.prompts import expand, saved_names
from loops.scheduling.tasks import create_task
from loops.text import shorten

GENERATION_TYPES = ("regenerate", "swipe", "continue", "impersonate")
COMMANDS = {
    "loop": gettext_lazy("Run a prompt again and again."),
    "crontab": gettext_lazy("Open the team's task board."),
    "close": gettext_lazy("Close this chat, and end its tasks that are not durable."),
    "help": gettext_lazy("List the commands."),
}


@dataclass
class Sent:
    run: Run | None = None
    task: Task | None = None
    notices: list[str] = field(default_factory=list)  # Markdown
    goes_to: str = ""  # the page that the command opens


def send(actor: Actor, chat: Chat, text: str, task_list: str = "") -> Sent:
    actor.require(Role.EDITOR)
    if not text.strip():
        raise Refusal(_("The message is empty. Type something first."), "empty_message")
    name = (line.split_command(text) or ("", ""))[0]
    if name == "loop":
        made = create_task(actor, chat, text, task_list=task_list)
        return Sent(made.run, made.task, made.notices)
    if name == "crontab":
        return Sent(notices=[_("The team's tasks are on [the board](/crontab).")], goes_to="/crontab")
    if name == "help":
        return Sent(notices=[_help(actor)])
    if name == "close":
        close_chat(actor, chat)
        return Sent(notices=[_("The chat is closed. A new message opens it again.")])
    text = expand(actor.team, text)
    with writing():
        question = floors.add(floors.locked(chat.pk), "user", text, speaker=chat.user_name or actor.user.username)
        if chat.closed_at or not chat.title:
            Chat.objects.filter(pk=chat.pk).update(
                closed_at=None, title=chat.title or shorten(" ".join(text[:200].split()), 60)
            )
        return Sent(_enqueue(actor, chat, question=question))


def _help(actor: Actor) -> str:
    saved = dict.fromkeys(sorted(saved_names(actor.team)), _("A saved prompt."))
    return (
        "\n".join(f"- `/{name}` {summary}" for name, summary in {**COMMANDS, **saved}.items()) + "\n\n" + line.usage()
    )


def _enqueue(actor: Actor, chat: Chat, **fields: object) -> Run:
    return enqueue(
        actor.team, Run.Kind.CHAT, author=actor.user, chat=chat, lane=f"chat.{chat.pk}", attended=True, **fields
    )


def generate(actor: Actor, chat: Chat, generation_type: str, *, research_again: bool = False) -> Run:
    actor.require(Role.EDITOR)
    last = floors.last_spoken(chat.pk)
    if generation_type in ("swipe", "continue") and not (last and last.role == "assistant"):
        raise Refusal(_("The chat does not end with a reply, so there is none to work on."), "no_reply")
    if generation_type != "impersonate" and last and last.info.get("task"):
        raise Refusal(_(TASK_REPORT), "task_report")
    if generation_type == "regenerate" and not last:
        raise Refusal(_("The chat is empty. Send a message first."), "empty_chat")
    with writing():
        return _enqueue(actor, chat, generation_type=generation_type, input={"research_again": research_again})
