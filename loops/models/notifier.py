from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.errors import Conflict
from loops.models.chat import chat_readers
from loops.models.team import Membership, TeamOwned
from loops.sealing import Sealed


class Notifier(TeamOwned):
    name = models.CharField(max_length=64)
    sealed_url = models.TextField()
    url = Sealed(str)

    class Meta:
        verbose_name = _("notifier")
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="notifier_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> str | None:
        """The URL's scheme, which is all that is ever shown of it. None if it cannot be read."""
        try:
            return self.url.partition("://")[0].lower()
        except Conflict:
            return None


class Delivery(TeamOwned):
    class Status(models.TextChoices):
        PENDING = "pending", _("pending")
        SENT = "sent", _("sent")
        FAILED = "failed", _("failed")

    notifier = models.ForeignKey(Notifier, models.CASCADE, related_name="deliveries")
    task = models.ForeignKey("Task", models.CASCADE, null=True, related_name="deliveries")
    title = models.TextField()
    text = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("delivery")
        indexes = [models.Index(fields=["team", "-id"])]

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id) & (Q(task=None) | chat_readers(member, "task__chat__"))
