from django.db import models
from django.db.models import Q
from django.utils import timezone

from loops.models.chat import Anchored, Chat


class Memory(models.Model):
    """What belongs to a chat's graph as a whole."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="+")
    revision = models.PositiveBigIntegerField(default=0)  # rises with each write
    extraction = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")  # the latest
    foreign = models.JSONField(default=dict)  # what an imported file held and qloop only keeps


class MemoryNode(Anchored):
    """Write it through `loops.memory.graph`, which keeps `folded` and `revision` true."""

    title = models.CharField(max_length=200)
    text = models.TextField()
    folded = models.TextField()  # the title, a line break and the text
    revision = models.PositiveBigIntegerField(default=0)  # the graph's, when this node was last written
    type = models.CharField(max_length=50, default="event")
    pinned = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    foreign = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["chat", "revision"]),
            models.Index(fields=["chat", "-id"], condition=Q(pinned=True), name="pinned_memory"),
        ]


class MemoryLink(models.Model):
    source = models.ForeignKey(MemoryNode, models.CASCADE, related_name="outgoing")
    target = models.ForeignKey(MemoryNode, models.CASCADE, related_name="incoming")
    type = models.CharField(max_length=50, default="related")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target", "type"], name="one_link")]
