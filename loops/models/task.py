from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from loops.models.chat import Chat, chat_readers
from loops.models.team import Membership, TeamOwned, User
from loops.scheduling.timetable import Timetable
from loops.wording import translated


class Task(TeamOwned):
    class Status(models.TextChoices):
        ACTIVE = "active", _("active")
        PAUSED = "paused", _("paused")
        STOPPED = "stopped", _("stopped")

    LIVE = (Status.ACTIVE, Status.PAUSED)

    id = models.CharField(max_length=8, primary_key=True)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="tasks")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    prompt = models.TextField(blank=True)  # blank: the task list as it stands at each run
    task_list = models.TextField(blank=True)  # sent by the command line; it wins over the team's
    created_at = models.DateTimeField(default=timezone.now)

    mode = models.CharField(max_length=10)
    time_zone = models.CharField(max_length=64)
    interval_seconds = models.BigIntegerField(null=True)
    cron = models.TextField(blank=True)
    at = models.DateTimeField(null=True)
    next_fire_at = models.DateTimeField(null=True, db_index=True)
    schedule_id = models.BigIntegerField(null=True)  # the django-q2 row that makes the next fire
    durable = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    lifetime_from = models.DateTimeField(default=timezone.now)  # when `expires_at` was chosen
    expiry_told = models.BooleanField(default=False)

    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    stop_reason = models.CharField(max_length=20, blank=True)
    stopped_at = models.DateTimeField(null=True)
    why = models.JSONField(null=True)  # a wording: why it is paused, stopped, or waiting as it does
    max_turns = models.BigIntegerField(null=True)
    turns_used = models.BigIntegerField(default=0)
    max_microcredits = models.BigIntegerField(null=True)
    microcredits = models.BigIntegerField(default=0)
    last_run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")  # the last that ended
    failures = models.PositiveIntegerField(default=0)  # runs in a row that did not complete
    strikes = models.PositiveIntegerField(default=0)  # runs in a row that waiting will not mend

    notifier = models.ForeignKey("Notifier", models.SET_NULL, null=True, related_name="+")
    webhook_digest = models.CharField(max_length=64, null=True, unique=True)
    watch_url = models.TextField(blank=True)
    select = models.TextField(blank=True)
    watch_fault = models.TextField(blank=True)  # why the last check could not see the page
    checking_since = models.DateTimeField(null=True, db_index=True)  # a fire is waiting for its fetch
    checks = models.BigIntegerField(default=0)
    quiet_checks = models.BigIntegerField(default=0)  # those that found no change, and so cost nothing

    class Meta:
        verbose_name = _("task")
        indexes = [
            models.Index(fields=["team", "status", "-created_at"]),
            models.Index(fields=["team", "status", "-stopped_at"]),
            models.Index(fields=["status", "expires_at"]),
        ]

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id) & chat_readers(member, "chat__")

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.mode, self.time_zone, self.created_at, self.interval_seconds, self.cron, self.at)

    @property
    def schedule_in_words(self) -> str:
        """A broken row must not take the board down with it."""
        try:
            return self.timetable.in_words()
        except Exception:
            return str(_("Unreadable schedule"))

    @property
    def why_text(self) -> str:
        return translated(self.why) if self.why else ""

    @property
    def cause_text(self) -> str:
        """For a place that already shows which task is paused, or cannot watch its page."""
        values = self.why.get("values", {}) if self.why else {}
        cause = values.get("why") if self.status == self.Status.PAUSED else None
        return translated(cause) if cause else values.get("fault") or self.why_text

    @property
    def expires_first(self) -> bool:
        return bool(self.expires_at and self.next_fire_at and self.expires_at <= self.next_fire_at)

    @property
    def microcredits_saved(self) -> int:
        """What the checks that found no change would have cost as runs of the usual price."""
        return self.quiet_checks * self.microcredits // self.turns_used if self.turns_used else 0


class Watched(models.Model):
    """What the last completed run was shown of a task's watched page. Apart, because it can be large."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="+")
    state = models.TextField()


class TaskRecord(TeamOwned):
    """A line of a task's history: a result, a skipped slot, or who changed what."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="records", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20)
    wording = models.JSONField()
    times = models.PositiveIntegerField(default=1)  # the same skip, again and again, is one record
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    run = models.ForeignKey("Run", models.CASCADE, null=True, related_name="+")
    in_inbox = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["task", "-id"]),
            models.Index(fields=["task", "-id"], condition=~Q(kind="result"), name="task_history"),
            models.Index(fields=["team", "in_inbox", "-id"], condition=~Q(kind="result"), name="attention"),
        ]

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id) & chat_readers(member, "task__chat__")

    @property
    def text(self) -> str:
        return translated(self.wording)


class SavedPrompt(TeamOwned):
    name = models.CharField(max_length=64)  # lower case, without the slash
    text = models.TextField()

    class Meta:
        verbose_name = _("saved prompt")
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="saved_prompt_name")]
