"""A chat's character, persona, lore and memory, as they stand for one turn."""

import random
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from loops.chat.scene import Scene
from loops.formats.card import Card
from loops.library.stored import card_of
from loops.llm.types import Message as Said
from loops.lore.activation import Activation, Turn, activate
from loops.lore.shelf import Book, books_of
from loops.memory import remembering
from loops.memory.extracting import queue_if_due
from loops.memory.graph import commit_memories
from loops.models import Chat, MemoryNode, Message, Preset, Run
from loops.profiles.settings import CapsuleInject, ProfileSettings
from loops.story import history
from loops.story.cast import macros_for
from loops.story.macros import Macros
from loops.story.sheet import NO_LORE, Sheet
from loops.tools.context import Pending

RECALL_DEPTH = 2  # the messages that recall memory
EXAMPLES_SHARE = 0.1  # of the context budget, in a `reply` profile's prompt


@dataclass
class Story:
    """Made in a database thread, before the run's first request."""

    chat: Chat
    scene: Scene
    generation_type: str
    preset: Preset
    lore: Activation = NO_LORE
    memory: list[MemoryNode] = field(default_factory=list)

    @cached_property
    def card(self) -> Card:
        return card_of(self.chat.character) if self.chat.character else Card()

    @cached_property
    def speaker(self) -> str:
        """The name under which replies are stored. An imported chat with no card goes on under its last one."""
        spoken = (each.speaker for each in reversed(self.scene.recent) if each.role == "assistant")
        return self.chat.character.name if self.chat.character else next(spoken, "")

    @cached_property
    def macros(self) -> Macros:
        macros = macros_for(self.chat, self.card, self.speaker)
        said = [each for each in self.scene.recent if each.role != "system" and not each.hidden]
        last = {"lastusermessage": "", "lastcharmessage": "", "lastmessage": said[-1].text if said else ""}
        last |= {"lastusermessage" if each.role == "user" else "lastcharmessage": each.text for each in said}
        return replace(macros, values={**macros.values, **last})

    @cached_property
    def sheet(self) -> Sheet:
        chat, macros = self.chat, replace(self.macros, values={**self.macros.values, **self.lore.outlets()})
        if not self.scene.stored:  # the caller brings a character and a persona of its own
            return Sheet(macros, lore=self.lore, memory=self.memory)
        return Sheet(
            macros, self.card, chat.persona, chat.authors_note, chat.authors_note_depth, self.lore, self.memory
        )

    def set_scene(self) -> None:
        """Activates lore and recalls memory, and writes the result into the scene."""
        chat, scene, budget = self.chat, self.scene, self.preset.context_tokens
        books, index = books_of(chat), remembering.index_of(chat.pk)
        if books or index:
            said = self._scanned(max([RECALL_DEPTH, *(book.compiled.messages_needed for book in books)]))
            if books:
                self._activate(books, said)
            if index:
                texts = [text for _speaker, text in said[-RECALL_DEPTH:]]
                self.memory = remembering.to_inject(scene, index, texts, int(budget * remembering.BUDGET_SHARE))
                scene.injected_memory = [node.pk for node in self.memory]
        if books or self.memory or chat.character_id or chat.persona or chat.authors_note:
            scene.backdrop, scene.outline = self.sheet.backdrop(int(budget * EXAMPLES_SHARE)), self.sheet.outline()
            scene.names = {"char": self.macros.char, "user": self.macros.user}

    def _scanned(self, count: int) -> list[tuple[str, str]]:
        """A task's prompt is not a floor, but it is what the turn is about."""
        said = [(each.speaker, each.text) for each in history.last(self.scene, count)]
        return [*said, ("", self.scene.request)] if self.scene.task_id else said

    def _activate(self, books: list[Book], said: list[tuple[str, str]]) -> None:
        turn = Turn(
            messages=said,
            message_count=self.scene.floor_count - (self.generation_type == "continue"),  # still the same turn
            budget=self.preset.context_tokens * self.preset.lore_percent // 100,
            generation_type=self.generation_type,
            timers=self.chat.lore_timers if self.scene.stored else {},
            macros=self.macros,
            character=self.card.name,
            tags=self.card.tags,
        )
        self.lore = activate([book.compiled for book in books], turn, random.Random())
        ids = {book.compiled.id: book.ids for book in books}
        self.scene.lorebook_ids = [book.pk for book in books]
        self.scene.active_lore = [ids[each.book_id][each.entry.uid] for each in self.lore.fired]

    def personalised(self, settings: ProfileSettings) -> ProfileSettings:
        """With the macros in its two texts expanded."""
        prompt, inject = settings.system_prompt, settings.capsule_inject
        if "{{" not in prompt and "{{" not in inject.instruction:
            return settings
        inject = inject.model_copy(update={"instruction": self.macros.expand(inject.instruction)})
        return settings.model_copy(update={"system_prompt": self.macros.expand(prompt), "capsule_inject": inject})

    def for_trace(self) -> dict[str, Any]:
        """More data for `run_started`: what fired, and why."""
        return {
            "lore": [each.trace() for each in self.lore.fired],
            "lore_over_budget": self.lore.over_budget,
            "memory": [{"id": node.pk, "title": node.title} for node in self.memory],
        }

    def reply_prompt(self, capsule: str, inject: CapsuleInject, instruction: str = "") -> list[Said]:
        """The request for the main reply. `instruction` closes it, for continue, impersonate and tasks."""
        return self.sheet.reply_prompt(self.preset, history.newest_first(self.scene), capsule, inject, instruction)

    def commit(self, run: Run, message: Message | None, pending: Pending, *, replied: bool) -> None:
        """Inside the run's last transaction: keeps timers and new memories, and queues an extraction if one is due."""
        commit_memories(self.chat.pk, message, pending.memories)
        if replied and self.generation_type != "continue" and self.lore.timers != self.chat.lore_timers:
            Chat.objects.filter(pk=self.chat.pk).update(lore_timers=self.lore.timers)
        if replied and self.chat.extract_every:
            queue_if_due(run, self.chat.pk)
