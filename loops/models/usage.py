from django.db import models

from loops.models.team import TeamOwned

AMOUNTS = ("input_tokens", "cached_tokens", "output_tokens", "microcredits")  # of a charge, and of every sum of charges


class Charge(models.Model):
    """One model attempt. It names its run and team without a foreign key, since it outlives traces and chats."""

    pk = models.CompositePrimaryKey("run_id", "number")
    run_id = models.BigIntegerField()
    number = models.PositiveIntegerField()
    team_id = models.BigIntegerField()
    task_id = models.CharField(max_length=8, blank=True)
    at = models.DateTimeField()
    model = models.CharField(max_length=200)
    price_source = models.CharField(max_length=10)
    estimated = models.BooleanField()  # its tokens or its price
    input_tokens = models.BigIntegerField()
    cached_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    microcredits = models.BigIntegerField()


class Usage(TeamOwned):
    """The sums of charges, by the team's local day. Written in the same transaction as they are."""

    day = models.DateField()
    kind = models.CharField(max_length=10)  # of the run; blank for the test of a connection
    user_id = models.BigIntegerField()  # the run's author, or 0
    model = models.CharField(max_length=200)
    price_source = models.CharField(max_length=10)
    input_tokens = models.BigIntegerField()
    cached_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    microcredits = models.BigIntegerField()

    class Meta:
        abstract = True


class DailyUsage(Usage):
    """A few rows a day, however many tasks there are. The daily limit is checked against these."""

    KEY = ("team_id", "day", "model", "price_source", "kind", "user_id")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "day", "model", "price_source", "kind", "user_id"], name="daily_usage"
            )
        ]


class TaskUsage(Usage):
    """The same, split by task."""

    KEY = (*DailyUsage.KEY, "task_id")

    task_id = models.CharField(max_length=8, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "day", "task_id", "model", "price_source", "kind", "user_id"], name="task_usage"
            )
        ]
