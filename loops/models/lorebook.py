from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.team import Membership, TeamOwned


class Lorebook(TeamOwned):
    name = models.CharField(max_length=200)
    everywhere = models.BooleanField(default=False)  # enabled in every chat of the team
    published = models.BooleanField(default=True)  # false while an import is still writing it
    revision = models.PositiveIntegerField(default=0)  # rises with each change to the book or its entries
    data = models.JSONField(default=dict)  # the book's own settings, known or not
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("lorebook")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id, published=True)


class LoreEntry(models.Model):
    book = models.ForeignKey(Lorebook, models.CASCADE, related_name="entries")
    data = models.JSONField()  # the entry of `loops.formats`, whole
    folded = models.TextField()  # its title, keys and content, for searches
