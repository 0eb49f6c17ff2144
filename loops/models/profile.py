from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.team import TeamOwned, User


class Profile(TeamOwned):
    name = models.CharField(max_length=100)
    listed = models.BooleanField(default=True)  # a character's override is a profile that no list shows
    current = models.ForeignKey("ProfileVersion", models.SET_NULL, null=True, related_name="+")
    foreign = models.JSONField(default=dict)  # what an imported file held and qloop only keeps

    class Meta:
        verbose_name = _("profile")
        constraints = [models.UniqueConstraint(fields=["team", "name"], condition=Q(listed=True), name="profile_name")]

    def __str__(self) -> str:
        return self.name


class ProfileVersion(models.Model):
    """Never changes once it is made."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    settings = models.JSONField()
    description = models.TextField(blank=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["profile", "number"], name="one_version_number")]


class Preset(TeamOwned):
    """Sampling settings, and the text that frames a prompt."""

    name = models.CharField(max_length=100)
    sampling = models.JSONField(default=dict)  # only what is set
    opening = models.TextField(blank=True)
    closing = models.TextField(blank=True)
    context_tokens = models.PositiveIntegerField(default=16_000)
    lore_percent = models.PositiveSmallIntegerField(default=25)

    class Meta:
        verbose_name = _("prompt preset")

    def __str__(self) -> str:
        return self.name
