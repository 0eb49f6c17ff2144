from typing import Any

import orjson
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.chat import Chat, Message, chat_readers
from loops.models.team import Membership, TeamOwned, User
from loops.wording import translated


class Run(TeamOwned):
    class Kind(models.TextChoices):
        CHAT = "chat", _("chat")
        TASK = "task", _("task")
        STUDIO = "studio", _("studio")
        TRIAL = "trial", _("trial")
        REPLAY = "replay", _("replay")
        EXTRACTION = "extraction", _("memory extraction")
        ENDPOINT = "endpoint", _("API call")

    class Status(models.TextChoices):
        QUEUED = "queued", _("queued")
        RUNNING = "running", _("running")
        COMPLETED = "completed", _("completed")
        BUDGET_EXHAUSTED = "budget_exhausted", _("out of budget")
        CANCELLED = "cancelled", _("cancelled")
        FAILED = "failed", _("failed")

    OPEN = (Status.QUEUED, Status.RUNNING)

    kind = models.CharField(max_length=10, choices=Kind)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="runs")
    task = models.ForeignKey("Task", models.CASCADE, null=True, related_name="runs", db_index=False)
    question = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="runs")
    version = models.ForeignKey("ProfileVersion", models.SET_NULL, null=True, related_name="runs")
    generation_type = models.CharField(max_length=12, default="normal")
    input = models.JSONField(default=dict)  # whatever the kind's job needs
    lane = models.CharField(max_length=40, blank=True)  # runs in one lane go one at a time
    attended = models.BooleanField(default=False)  # a person is waiting: it goes first, even past the daily limit
    slot = models.DateTimeField(null=True)

    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    worker = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
    stop_requested = models.BooleanField(default=False)
    waiting = models.BooleanField(default=False)  # for an approval, which frees its lane
    due_at = models.DateTimeField(default=timezone.now)  # it does not start earlier
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    reason = models.CharField(max_length=40, blank=True)
    why = models.JSONField(null=True)  # a wording: why it did not complete
    capsule = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    # The totals of its charges, once it has ended
    rounds = models.PositiveIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    microcredits = models.BigIntegerField(default=0)
    estimated = models.BooleanField(default=False)
    demo = models.BooleanField(default=False)
    trace_kept = models.BooleanField(default=True)

    class Meta:
        verbose_name = _("run")
        constraints = [models.UniqueConstraint(fields=["task", "slot"], name="one_run_a_slot")]
        indexes = [
            models.Index(fields=["status"]),
            models.Index(fields=["task", "-id"]),
            models.Index(fields=["team", "kind", "-id"]),
            models.Index(fields=["team", "status", "-id"]),
            # With all that `readers` asks for, so that counting a list reads no row.
            models.Index(fields=["task", "status", "team", "chat", "author"], name="task_runs"),
            models.Index(fields=["team", "chat", "author", "status"], name="team_runs"),
            models.Index(fields=["team", "finished_at"], condition=Q(trace_kept=True), name="kept_traces"),
        ]

    @staticmethod
    def readers(member: Membership, path: str = "") -> Q:
        """A run without a chat is its author's alone."""
        return chat_readers(member, f"{path}chat__") | Q(**{f"{path}chat": None, f"{path}author_id": member.user_id})

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id) & cls.readers(member)

    @property
    def ended(self) -> bool:
        return self.status not in self.OPEN

    @property
    def why_text(self) -> str:
        return translated(self.why) if self.why else ""

    @property
    def duration_ms(self) -> int | None:
        if not (self.started_at and self.finished_at):
            return None
        return round((self.finished_at - self.started_at).total_seconds() * 1000)


class Event(models.Model):
    pk = models.CompositePrimaryKey("run_id", "seq")
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    at = models.DateTimeField()
    type = models.CharField(max_length=30)
    json = models.TextField()  # encoded once, by whoever made the event

    @property
    def data(self) -> dict[str, Any]:
        return orjson.loads(self.json)
