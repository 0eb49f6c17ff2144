from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from loops.credits import as_text
from loops.models import Chat, Membership, Profile, Run, TeamOwned, User
from loops.profiles.settings import ProfileSettings
from loops.wording import Wording, translated, worded


class Draft(TeamOwned):
    """One person's unsaved copy of a profile."""

    class Status(models.TextChoices):
        OPEN = "open", _("open")
        APPLIED = "applied", _("applied")
        DISCARDED = "discarded", _("discarded")

    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    profile = models.ForeignKey(Profile, models.CASCADE, null=True, related_name="+")  # none: it makes a new one
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # the run that it was opened from
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    based_on = models.PositiveIntegerField(null=True)  # the number of the version in `base`
    base = models.JSONField()
    settings = models.JSONField()
    dropped = models.JSONField(default=dict)  # the value of each dropped change, so that it can be kept after all
    applied_as = models.PositiveIntegerField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("draft")

    def __str__(self) -> str:
        return self.profile.name if self.profile else str(_("New profile"))

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Q(team_id=member.team_id, author_id=member.user_id)

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def before(self) -> ProfileSettings:
        return ProfileSettings.model_validate(self.base)

    @property
    def after(self) -> ProfileSettings:
        return ProfileSettings.model_validate(self.settings)


class Improvement(models.Model):
    """Patching and replaying in turn, unattended, until the cases pass or the cap is reached."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="improvements")
    goal = models.TextField()
    cap = models.BigIntegerField()  # micro-credits
    spent = models.BigIntegerField(default=0)  # by its ended runs, some of which may have been deleted since
    dearest = models.BigIntegerField(default=0)  # of their requests: what the next is expected to cost
    running = models.BooleanField(default=True)
    passed = models.BooleanField(default=False)
    why = models.JSONField(null=True)  # a wording: why it ended
    best = models.ForeignKey("Replay", models.SET_NULL, null=True, related_name="+")

    @property
    def why_text(self) -> str:
        return translated(self.why) if self.why else ""

    def pay(self, microcredits: int) -> None:
        """Counts one request."""
        self.spent += microcredits
        self.dearest = max(self.dearest, microcredits)

    def shortfall(self) -> Wording | None:
        """Why no further request may be sent, if that is so."""
        if self.spent + self.dearest <= self.cap:
            return None
        return worded(gettext_noop("One more request would pass the cap of %(cap)s credits."), cap=as_text(self.cap))


class Turn(models.Model):
    """A request to the studio's agent. Its run holds the answer."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="turns")
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    improvement = models.ForeignKey(Improvement, models.CASCADE, null=True, related_name="turns")
    text = models.TextField()


class Step(models.Model):
    """The draft as it stood before one turn's patches, or before one act of its author. Undo goes back to it."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="steps")
    turn = models.OneToOneField(Turn, models.SET_NULL, null=True, related_name="step")
    state = models.JSONField()


class Trial(models.Model):
    draft = models.ForeignKey(Draft, models.CASCADE, related_name="trials")
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+")
    prompt = models.TextField()
    length = models.PositiveIntegerField(default=0)  # the floors of the chat that come before the prompt
    settings = models.JSONField()


class Case(TeamOwned):
    """A past run, kept as a test of its profile. It holds its own copy of what a replay needs from the trace."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # of the run
    private = models.BooleanField(default=False)  # an API call's messages are the caller's, even if it used a chat
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="+")
    title = models.CharField(max_length=200)
    expectations = models.JSONField()
    original = models.JSONField()  # how the run ended, and what it used
    recording = models.JSONField()  # its input and its calls; large, so lists defer it

    class Meta:
        verbose_name = _("test case")

    @classmethod
    def readable_by(cls, member: Membership) -> Q:
        return Run.readable_by(member) & (Q(private=False) | Q(author_id=member.user_id))


class Replay(models.Model):
    draft = models.ForeignKey(Draft, models.CASCADE, related_name="replays")
    improvement = models.ForeignKey(Improvement, models.CASCADE, null=True, related_name="replays")
    current = models.JSONField()  # the settings of each side
    proposed = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)


class Result(models.Model):
    """One side of one case in a replay. Results with the same settings may share a run."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="results")
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    side = models.CharField(max_length=10)  # current or proposed
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    called = models.JSONField(default=list)  # the tools that the run called
