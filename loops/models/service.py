import json
from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from yarl import URL

from loops.errors import Conflict
from loops.models.run import Run
from loops.models.team import Membership, TeamOwned, User
from loops.sealing import Sealed


class Service(TeamOwned):
    """One of the team's systems. Its name is a namespace of tool switches."""

    name = models.CharField(max_length=32)
    url = models.TextField(blank=True)  # without its query, where some services want their key
    sealed_query = models.TextField(blank=True)
    query = Sealed(dict)
    sealed_headers = models.TextField(blank=True)
    headers = Sealed(dict)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="%(class)s_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> str:
        """A secret, unlike `url`."""
        return str(URL(self.url).with_query(self.query))

    @property
    def host(self) -> str:
        return URL(self.url).host_port_subcomponent or ""

    @property
    def secret_names(self) -> list[str] | None:
        """Of its headers and query parameters. None if they cannot be read."""
        try:
            return [*self.headers, *self.query]
        except Conflict:
            return None


class HttpService(Service):
    description = models.TextField(blank=True)
    methods = models.JSONField(default=list)

    class Meta(Service.Meta):
        verbose_name = _("HTTP service")


class McpServer(Service):
    program = models.CharField(max_length=200, blank=True)  # in place of a URL: a name in QLOOP_MCP_CONFIG
    tools = models.JSONField(default=list)  # as the server last listed them
    listed_at = models.DateTimeField(default=timezone.now)

    class Meta(Service.Meta):
        verbose_name = _("MCP server")


class Approval(TeamOwned):
    class Status(models.TextChoices):
        PENDING = "pending", _("waiting")
        APPROVED = "approved", _("approved")
        DENIED = "denied", _("denied")
        EXPIRED = "expired", _("not answered in time")
        WITHDRAWN = "withdrawn", _("its run ended")

    PATIENCE = timedelta(minutes=15)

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

    @property
    def expires_at(self) -> datetime:
        return self.created_at + self.PATIENCE

    @property
    def arguments_text(self) -> str:
        """Invisible characters are spelled out, so that nobody approves what they cannot see."""
        text = json.dumps(self.arguments, indent=2, ensure_ascii=False)
        return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
