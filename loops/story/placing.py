"""Where a capsule, an author's note or a lore entry goes among the messages of a prompt. Pure."""

from collections.abc import Iterable, Sequence

from loops.llm.types import Message as Said
from loops.profiles.settings import CapsuleInject

AtDepth = tuple[int, Said]  # how many messages of the chat come after it


def chat_starts(messages: Sequence[Said]) -> int:
    return next((index for index, each in enumerate(messages) if each.role != "system"), len(messages))


def at_depths(messages: Sequence[Said], inserts: Iterable[AtDepth]) -> list[Said]:
    """Nothing goes deeper than the start of the chat. Inserts of one depth keep their order."""
    start = chat_starts(messages)
    placed = [(index, 1, each) for index, each in enumerate(messages)]
    placed += [(max(len(messages) - depth, start), -depth, each) for depth, each in inserts]
    return [each for _index, _rank, each in sorted(placed, key=lambda item: item[:2])]


def with_capsule(
    messages: Sequence[Said], capsule: str, inject: CapsuleInject, others: Iterable[AtDepth] = ()
) -> list[Said]:
    """The system messages that open `messages` are the prompt. `others` go in too, and count toward no depth."""
    if not capsule:
        return at_depths(messages, others)
    said = Said(inject.role, "\n\n".join(part for part in (inject.instruction, capsule) if part))
    if inject.position == "in_chat":
        return at_depths(messages, [*others, (inject.depth, said)])
    whole = at_depths(messages, others)
    whole.insert(0 if inject.position == "before_prompt" else chat_starts(messages), said)
    return whole
