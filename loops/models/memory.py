from django.db import models
from django.utils import timezone

from loops.models.chat import Anchored


class MemoryNode(Anchored):
    title = models.CharField(max_length=200)
    text = models.TextField()
    folded = models.TextField()
    type = models.CharField(max_length=50, default="event")
    pinned = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    foreign = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)


class MemoryLink(models.Model):
    source = models.ForeignKey(MemoryNode, models.CASCADE, related_name="outgoing")
    target = models.ForeignKey(MemoryNode, models.CASCADE, related_name="incoming")
    type = models.CharField(max_length=50, default="related")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target", "type"], name="one_link")]
