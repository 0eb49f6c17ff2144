from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.credits import MICRO
from loops.sealing import Sealed


class User(AbstractUser):
    time_zone = models.CharField(max_length=64, blank=True)
    language = models.CharField(max_length=10, blank=True)  # blank follows the browser


class Role(models.TextChoices):
    VIEWER = "viewer", _("viewer")
    EDITOR = "editor", _("editor")
    OWNER = "owner", _("owner")


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    daily_limit = models.BigIntegerField(null=True, default=500 * MICRO)  # micro-credits
    limit_told_on = models.DateField(null=True)
    trace_days = models.PositiveIntegerField(default=30)
    task_list = models.TextField(blank=True)
    default_connection = models.ForeignKey("Connection", models.SET_NULL, null=True, related_name="+")
    default_profile = models.ForeignKey("Profile", models.SET_NULL, null=True, related_name="+")
    default_preset = models.ForeignKey("Preset", models.SET_NULL, null=True, related_name="+")
    default_notifier = models.ForeignKey("Notifier", models.SET_NULL, null=True, related_name="+")
    web_enabled = models.BooleanField(default=True)
    search_provider = models.CharField(max_length=20, blank=True)
    search_url = models.TextField(blank=True)
    sealed_search_key = models.TextField(blank=True)
    search_key = Sealed(str)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def locked(cls, pk: int) -> Team:
        """As it is stored. Whoever else locks it waits until this transaction ends."""
        return cls.objects.select_for_update(no_key=True).get(pk=pk)


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    read_up_to = models.BigIntegerField(default=0)  # the last task record that this member has seen in the inbox

    class Meta:
        verbose_name = _("member")
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    @property
    def is_last_owner(self) -> bool:
        owners = Membership.objects.filter(team_id=self.team_id, role=Role.OWNER).values_list("pk", flat=True)
        return list(owners[:2]) == [self.pk]

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id)


class TeamOwned(models.Model):
    """What an `Actor` can find. A model narrows `readable_by` when not every member may read every row."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")

    class Meta:
        abstract = True

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id)


class Token(models.Model):
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("token")

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(membership__team_id=member.team_id, membership__user_id=member.user_id)


class Invitation(TeamOwned):
    role = models.CharField(max_length=10, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        verbose_name = _("invitation")

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id, expires_at__gt=Now())
