from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.run import Run
from loops.models.team import Membership, TeamOwned, User
from loops.sealing import Sealed


class Service(TeamOwned):
    """One of the team's systems. Its name is a namespace of tool switches."""

    name = models.CharField(max_length=32)
    url = models.TextField()
    sealed_headers = models.TextField(blank=True)
    headers = Sealed(dict)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="%(class)s_name")]

    def __str__(self) -> str:
        return self.name


class HttpService(Service):
    description = models.TextField(blank=True)
    methods = models.JSONField(default=list)

    class Meta(Service.Meta):
        verbose_name = _("HTTP service")


class McpServer(Service):
    tools = models.JSONField(default=list)  # as the server last listed them

    class Meta(Service.Meta):
        verbose_name = _("MCP server")


class Approval(TeamOwned):
    class Status(models.TextChoices):
        PENDING = "pending", _("waiting")
        APPROVED = "approved", _("approved")
        DENIED = "denied", _("denied")

    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    tool = models.CharField(max_length=100)
    arguments = models.JSONField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("approval")

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id) & Run.readers(member, "run__")
