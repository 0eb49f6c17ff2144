"""The messages of a chat that a story reads: not the hidden ones, and not qloop's own notices."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from django.db.models import QuerySet

from loops.chat.scene import Floor, Scene, floors_in
from loops.llm.types import Message as Said
from loops.llm.types import Role
from loops.models import Message
from loops.text import estimate_tokens

TOKENS_A_MESSAGE = 4  # its role and framing
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}


def told(chat_id: int) -> QuerySet[Message]:
    return Message.objects.filter(chat_id=chat_id, hidden=False).exclude(role="system", info__has_key="wording")


def newest_first(scene: Scene, page: int = 200) -> Iterator[Floor]:
    """Reads only as far back as it is asked to."""
    if not scene.stored:
        yield from (each for each in reversed(scene.recent) if each.role != "system")
        return
    # A trial's prompt is a floor that no chat stores.
    yield from (each for each in reversed(scene.recent) if each.number >= scene.length)
    before = scene.length
    while before > 0:
        floors = floors_in(told(scene.chat_id or 0).filter(floor__lt=before).order_by("-floor")[:page])
        yield from floors
        before = floors[-1].number if len(floors) == page else 0


def last(scene: Scene, count: int) -> list[Floor]:
    return list(islice(newest_first(scene, count), count))[::-1]


def cost(text: str) -> int:
    return estimate_tokens(text) + TOKENS_A_MESSAGE


def within(floors: Iterable[Floor], room: int) -> tuple[list[Said], int]:
    """The newest floors that fit, oldest first, and the room that is left. The very newest always stays, whole."""
    kept: list[Floor] = []
    for floor in (each for each in floors if each.text):
        room -= cost(floor.text) + estimate_tokens(floor.speaker)
        if room < 0 and kept:
            break
        kept.append(floor)
    return as_said(kept[::-1]), max(room, 0)


def as_said(floors: Sequence[Floor]) -> list[Said]:
    """Where one side has several speakers, each of their messages starts with its speaker's name."""
    several = {role: len({each.speaker for each in floors if each.role == role} - {""}) > 1 for role in _ROLES}
    return [
        Said(_ROLES[each.role], f"{each.speaker}: {each.text}" if several[each.role] and each.speaker else each.text)
        for each in floors
    ]
