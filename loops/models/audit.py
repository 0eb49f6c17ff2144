from django.db import models
from django.utils import timezone

from loops.models.team import TeamOwned, User
from loops.wording import translated


class AuditEntry(TeamOwned):
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    wording = models.JSONField()

    @property
    def text(self) -> str:
        return translated(self.wording)
