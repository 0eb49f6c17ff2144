"""Who is in a chat: its character and its user, and what macros stand for there."""

import random
from zoneinfo import ZoneInfo

from django.utils import timezone

from loops.formats.card import Card
from loops.models import Chat
from loops.story.macros import Macros


def macros_for(chat: Chat, card: Card, speaker: str = "") -> Macros:
    """`speaker` stands for {{char}} in a chat that has no card."""
    values = {"description": card.description, "personality": card.personality, "scenario": card.scenario}
    values |= {"persona": chat.persona, "mesexamples": card.mes_example, "charversion": card.character_version}
    now = timezone.localtime(timezone=ZoneInfo(chat.team.time_zone))
    return Macros(card.macro_name or speaker, chat.user_name or chat.author.username, values, now, random.Random())
