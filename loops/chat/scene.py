"""What a run is given, apart from its profile: the chat as it stood, and the request."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from django.db.models import QuerySet

from loops.db import in_thread
from loops.llm.types import Message as Said
from loops.models import Message
from loops.statements import Select
from loops.text import estimate_tokens, fold

TAIL_FLOORS = 20
TAIL_TOKENS = 4000
SYSTEM_MARK = "[System notice] "
_COLUMNS = ("floor", "role", "speaker", "hidden", "text")


class Floor(NamedTuple):
    number: int
    role: str
    speaker: str
    hidden: bool
    text: str


def floors_in(messages: QuerySet[Message]) -> list[Floor]:
    return [Floor(*row) for row in messages.values_list(*_COLUMNS)]


@dataclass
class Scene:
    request: str  # the closing user message: the time, the turn and the prompt
    chat_id: int | None = None  # whose notes, lore and memory the tools see
    length: int = 0  # the floors that the tools see; later ones are not this run's past
    recent: list[Floor] = field(default_factory=list)  # the last of those floors, or all when `stored` is false
    stored: bool = True
    history: list[Said] = field(default_factory=list)  # the tail that opens the conversation
    notes: list[str] = field(default_factory=list)
    backdrop: str = ""  # character, persona, activated lore and injected memory
    outline: str = ""  # in its place for an agent that only briefs the writer: what the writer already has
    names: dict[str, str] = field(default_factory=dict)  # `char` and `user`, for macros in what the tools find
    lorebook_ids: list[int] = field(default_factory=list)
    active_lore: list[int] = field(default_factory=list)  # entries that the prompt already holds
    injected_memory: list[int] = field(default_factory=list)  # nodes that it already holds
    as_of: str = ""  # in a replay, the tools leave out what was made after this time
    task_id: str = ""
    self_paced: bool = False
    can_notify: bool = False
    tasks: dict[str, str] = field(default_factory=dict)  # the chat's live tasks: the start of each one's prompt

    @property
    def floor_count(self) -> int:
        """With a trial's prompt, which is a floor that no chat stores."""
        return max(self.length, self.recent[-1].number + 1 if self.recent else 0)

    def opening(self, system_prompt: str, *, with_backdrop: bool) -> list[Said]:
        """The first request. What changes between runs stands after what does not."""
        notes = "".join(f"\n{number}. {text}" for number, text in enumerate(self.notes, 1))
        parts = (system_prompt, self.backdrop if with_backdrop else self.outline, notes and f"## Previous Notes{notes}")
        system = "\n\n".join(part for part in parts if part)
        return [*([Said("system", system)] if system else []), *self.history, Said("user", self.request)]

    def for_trace(self) -> dict[str, Any]:
        """With the first request's messages, this is enough to replay the run."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in _IN_MESSAGES}
        return values if self.stored else values | {"recent": [list(each) for each in self.recent]}

    @classmethod
    def from_trace(cls, started: dict[str, Any]) -> Scene:
        """The scene of a `run_started` event."""
        *history, request = (
            Said(each["role"], each["text"]) for each in started["messages"] if each["role"] != "system"
        )
        recent = [Floor(*each) for each in started["scene"].get("recent", ())]
        return cls(request.text, history=history, **started["scene"] | {"recent": recent})

    def _messages(self) -> QuerySet[Message]:
        return Message.objects.filter(chat_id=self.chat_id or 0, floor__lt=self.length).order_by("floor")

    async def read(self, first: int, last: int) -> list[Floor]:
        if not self.stored or (self.recent and first >= self.recent[0].number):
            return [each for each in self.recent if first <= each.number <= last]
        stored = await in_thread(floors_between, self.chat_id or 0, first, min(last, self.length - 1))
        return stored + [each for each in self.recent if self.length <= each.number <= last]

    def search(self, needle: str, limit: int) -> list[Floor]:
        if not self.stored:
            return [each for each in self.recent if needle in fold(each.text)][:limit]
        return floors_in(self._messages().filter(folded__contains=needle)[:limit])


_IN_MESSAGES = ("request", "history", "recent")


@Select
def _between(chat_id: int, first: int, last: int) -> QuerySet[Any]:
    floors = Message.objects.filter(chat_id=chat_id, floor__gte=first, floor__lte=last)
    return floors.order_by("floor").values_list(*_COLUMNS)


def floors_between(chat_id: int, first: int, last: int) -> list[Floor]:
    return [Floor(*row) for row in _between(chat_id, first, last)]


def recent_floors(chat_id: int, length: int) -> list[Floor]:
    """Enough for the tail, and for the message that follows it."""
    return floors_between(chat_id, length - TAIL_FLOORS - 1, length - 1)


def tail(floors: list[Floor]) -> list[Said]:
    """The last floors, within both limits. The newest is cut rather than left out."""
    said: list[Said] = []
    room = TAIL_TOKENS
    for each in reversed([each for each in floors[-TAIL_FLOORS:] if each.text and not each.hidden]):
        text, tokens = each.text, estimate_tokens(each.text)
        if tokens > room:
            if said:
                break
            text = "…" + text[-(len(text) * room // tokens) :]
        room -= tokens
        if each.role == "system":
            said.append(Said("user", SYSTEM_MARK + text))
        else:
            said.append(Said("user" if each.role == "user" else "assistant", text))
    return said[::-1]
