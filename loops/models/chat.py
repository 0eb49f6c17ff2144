from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.team import Membership, TeamOwned, User
from loops.wording import translated


def chat_readers(member: Membership, path: str = "") -> Q:
    """Who reads a chat also reads its runs, tasks and notes; `path` leads from those to the chat."""
    return Q(**{f"{path}shared": True}) | Q(**{f"{path}author_id": member.user_id})


class Chat(TeamOwned):
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    title = models.CharField(max_length=200, blank=True)
    shared = models.BooleanField(default=False)
    published = models.BooleanField(default=True)  # false while it is being imported or deleted
    length = models.PositiveIntegerField(default=0)
    profile = models.ForeignKey("Profile", models.SET_NULL, null=True, related_name="+")
    character = models.ForeignKey("Character", models.SET_NULL, null=True, related_name="+")
    lorebooks = models.ManyToManyField("Lorebook", related_name="chats")
    reply_connection = models.ForeignKey("Connection", models.SET_NULL, null=True, related_name="+")
    reply_preset = models.ForeignKey("Preset", models.SET_NULL, null=True, related_name="+")
    loop_enabled = models.BooleanField(default=True)
    user_name = models.CharField(max_length=200, blank=True)
    persona = models.TextField(blank=True)
    authors_note = models.TextField(blank=True)
    authors_note_depth = models.PositiveIntegerField(default=4)
    lore_timers = models.JSONField(default=dict)
    extract_every = models.PositiveIntegerField(default=0)  # floors between memory extractions; 0 is off
    extracted_to = models.PositiveIntegerField(default=0)
    foreign = models.JSONField(default=dict)  # an imported file's header
    heartbeat_at = models.DateTimeField(null=True, db_index=True)  # set while a terminal holds the chat open
    closed_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("chat")
        indexes = [models.Index(fields=["team", "-updated_at"])]

    def __str__(self) -> str:
        return self.title or str(_("New chat"))

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id, published=True) & chat_readers(member)


class Message(models.Model):
    """One floor. Change it through `loops.chat.floors`, which keeps the derived columns true."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="messages", db_index=False)
    floor = models.PositiveIntegerField()
    role = models.CharField(max_length=10)  # user, assistant or system
    speaker = models.CharField(max_length=200, blank=True)
    hidden = models.BooleanField(default=False)
    text = models.TextField()
    folded = models.TextField()
    sent_at = models.DateTimeField(null=True)
    # What belongs to the live text: its `run`, and whether it is `demo`, a `fallback`, `cut` or a `wording`.
    info = models.JSONField(default=dict)
    # Empty until there is a second; then each alternative's `text`, `info` and `research`.
    swipes = models.JSONField(default=list)
    swipe = models.PositiveIntegerField(default=0)
    research = models.PositiveIntegerField(default=0)  # the swipe whose capsule the live one used
    foreign = models.JSONField(default=dict)  # what an imported line held and qloop only keeps

    class Meta:
        indexes = [models.Index(fields=["chat", "floor"])]

    @property
    def alternatives(self) -> list[str]:
        return [each["text"] for each in self.swipes] or [self.text]

    @property
    def shown(self) -> str:
        """The text in the reader's language, where qloop itself wrote it."""
        return translated(self.info["wording"]) if "wording" in self.info else self.text


class Anchored(models.Model):
    """Belongs to one swipe of one floor: it goes when that is deleted or swiped away, and returns with it."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    swipe = models.PositiveIntegerField(default=0)
    researched = models.BooleanField(default=False)  # the agent wrote it, so it lasts while its capsule is reused

    class Meta:
        abstract = True

    @classmethod
    def standing(cls, chat_id: int, before_floor: int | None = None) -> models.QuerySet[Any]:
        live = Q(swipe=F("message__swipe")) | Q(researched=True, swipe=F("message__research"))
        if before_floor is not None:
            live &= Q(message__floor__lt=before_floor)
        return cls._default_manager.filter(Q(message=None) | live, chat_id=chat_id)
