"""The words that set a story's scene, laid out for the model that replies or for the agent that briefs it. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from loops.chat.scene import Floor
from loops.formats.card import Card
from loops.llm.types import Message as Said
from loops.llm.types import Role
from loops.lore.activation import Activation, Position
from loops.memory.remembering import as_line
from loops.models import MemoryNode, Preset
from loops.profiles.settings import CapsuleInject
from loops.story.history import cost, within
from loops.story.macros import Macros
from loops.story.placing import AtDepth, chat_starts, with_capsule
from loops.text import shorten

IN_CHARACTER = "You are {{char}}, in a story with {{user}}. Write {{char}}'s next reply, and stay in character."
ALREADY_KNOWN = (
    "The writer of the reply already has these, so searches leave them out and your brief need not repeat them. "
    "lorebook_get and memory_get read them whole."
)
NO_LORE = Activation([], 0, 0, {})
MAX_OUTLINED = 60
_EXAMPLE_BREAK = re.compile(r"<start>", re.IGNORECASE)


def _joined(*parts: str, between: str = "\n\n") -> str:
    return between.join(part.strip() for part in parts if part.strip())


def _section(title: str, *parts: str) -> str:
    return f"## {title}\n{text}" if (text := _joined(*parts)) else ""


def _gist(text: str) -> str:
    return shorten(" ".join(text[:400].split()), 120)


@dataclass
class Sheet:
    macros: Macros = field(default_factory=Macros)
    card: Card = field(default_factory=Card)
    persona: str = ""
    authors_note: str = ""
    authors_note_depth: int = 0
    lore: Activation = NO_LORE
    memory: Sequence[MemoryNode] = ()

    @cached_property
    def _character(self) -> str:
        card = self.card
        labelled = (("Personality", card.personality), ("Scenario", card.scenario))
        text = _joined(card.description, *(f"{label}: {text}" for label, text in labelled if text.strip()))
        return f"## {card.name}\n{self.macros.expand(text)}".strip() if card.name else ""

    @cached_property
    def _persona(self) -> str:
        return _section(f"{self.macros.user} (the user)", self.macros.expand(self.persona))

    def _framing(self, from_card: str, own: str) -> str:
        """A card's prompt takes the place of qloop's own, which {{original}} brings back."""
        return self.macros.expand(from_card, own) if from_card.strip() else self.macros.expand(own)

    def _examples(self, room: int) -> list[str]:
        kept = []
        for example in filter(str.strip, _EXAMPLE_BREAK.split(self.card.mes_example)):
            example = self.macros.expand(example)
            if (room := room - cost(example)) < 0:
                break
            kept.append(example)
        return kept

    def _setting(self, examples: Sequence[str] = ()) -> str:
        lore = self.lore.text
        return _joined(
            _section("World", lore(Position.BEFORE_CHARACTER)),
            self._character,
            _section("More of the world", lore(Position.AFTER_CHARACTER)),
            self._persona,
            _section("Example dialogue", lore(Position.EXAMPLES_TOP), *examples, lore(Position.EXAMPLES_BOTTOM)),
            _section("Memory", "\n".join(map(as_line, self.memory))),
        )

    @cached_property
    def in_chat(self) -> list[AtDepth]:
        lore, note = self.lore, self.macros.expand(self.authors_note)
        inserts = [(depth, Said(cast(Role, role), text)) for depth, role, text in lore.in_chat()]
        if note := _joined(lore.text(Position.NOTE_TOP), note, lore.text(Position.NOTE_BOTTOM), between="\n"):
            inserts.append((self.authors_note_depth, Said("system", note)))
        if (own := self.card.note).prompt.strip():
            inserts.append((own.depth, Said(own.role, self.macros.expand(own.prompt))))
        return inserts

    def backdrop(self, example_tokens: int = 0) -> str:
        """All of it as one text, for an agent that writes the reply itself."""
        return _joined(
            self._framing(self.card.system_prompt, IN_CHARACTER if self.card.name else ""),
            self._setting(self._examples(example_tokens)),
            _section("For this reply", *(said.text for _depth, said in self.in_chat)),
            self._framing(self.card.post_history_instructions, ""),
        )

    def outline(self) -> str:
        """Enough for an agent to know what the writer will have without its help."""
        known = [f"- Lore {each.entry.label}: {_gist(each.text)}" for each in self.lore.fired]
        known += [f"- Memory {node.pk}, {node.title}: {_gist(node.text)}" for node in self.memory]
        if len(known) > MAX_OUTLINED:
            known[MAX_OUTLINED:] = [f"- and {len(known) - MAX_OUTLINED} more"]
        return _joined(
            shorten(self._character, 2000),
            shorten(self._persona, 1000),
            _section("Already in the prompt", ALREADY_KNOWN, "\n".join(known)) if known else "",
        )

    def reply_prompt(
        self, preset: Preset, newest_first: Iterable[Floor], capsule: str, inject: CapsuleInject, instruction: str
    ) -> list[Said]:
        """History gets the room that the rest leaves, and example dialogue what history leaves."""
        opening = self._framing(self.card.system_prompt, preset.opening or (IN_CHARACTER if self.card.name else ""))
        closing = self._framing(self.card.post_history_instructions, preset.closing)
        fixed = (opening, self._setting(), closing, inject.instruction, capsule, instruction)
        room = preset.context_tokens - sum(map(cost, (*fixed, *(said.text for _depth, said in self.in_chat))))
        history, room = within(newest_first, room)
        prompt = Said("system", _joined(opening, self._setting(self._examples(room))))
        messages = with_capsule([prompt, *history], capsule, inject, self.in_chat)
        return [each for each in (*messages, Said("system", closing), Said("user", instruction)) if each.text]

    def around(self, messages: Sequence[Said], capsule: str, inject: CapsuleInject) -> list[Said]:
        """Lore, memory and a capsule, added to a prompt that someone else has built."""
        setting = [Said("system", text)] if (text := self._setting()) else []
        start = chat_starts(messages)
        return with_capsule([*messages[:start], *setting, *messages[start:]], capsule, inject, self.in_chat)
