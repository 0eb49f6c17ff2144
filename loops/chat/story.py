"""A chat's character, persona, lore and memory, as they stand for one turn."""

from dataclasses import dataclass
from typing import Any

from loops.chat.scene import Scene
from loops.llm.types import Message as Said
from loops.models import Chat, Message, Preset, Run
from loops.profiles.settings import CapsuleInject
from loops.tools.context import Pending


@dataclass
class Story:
    """Made in a database thread, before the run's first request."""

    chat: Chat
    scene: Scene
    generation_type: str
    preset: Preset
    speaker: str = ""  # the name under which replies are stored

    def set_scene(self) -> None:
        """Activates lore and recalls memory, and writes the result into the scene."""

    def for_trace(self) -> dict[str, Any]:
        """More data for `run_started`: what fired, and why."""
        return {}

    def reply_prompt(self, capsule: str, inject: CapsuleInject, instruction: str = "") -> list[Said]:
        """The request for the main reply. `instruction` closes it, for continue, impersonate and tasks."""
        said = [Said("user" if each.role == "user" else "assistant", each.text) for each in self.scene.recent]
        extra = [Said(inject.role, capsule)] if capsule else []
        return said + extra + ([Said("user", instruction)] if instruction else [])

    def commit(self, run: Run, message: Message | None, pending: Pending, *, replied: bool) -> None:
        """Inside the run's last transaction: keeps timers and new memories, and queues an extraction if one is due."""
