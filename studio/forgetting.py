"""The trace of a trial or replay quotes its chat. So it goes with that chat, or once its author may not read it."""

from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from loops.models import Chat, Run
from studio.models import Result, Trial


@receiver(post_delete, sender=Trial)
@receiver(post_delete, sender=Result)
def _forget_run(instance: Trial | Result, **signal: Any) -> None:
    """An open run is left to end, since others wait for that. It then calls `forget_if_orphaned`."""
    Run.objects.filter(pk=instance.run_id).exclude(status__in=Run.OPEN).delete()


def forget_if_orphaned(run_id: int) -> None:
    if not any(model.objects.filter(run=run_id).exists() for model in (Trial, Result)):
        Run.objects.filter(pk=run_id).delete()


@receiver(post_save, sender=Chat)
def _take_back(instance: Chat, update_fields: frozenset[str] | None, **signal: Any) -> None:
    if "shared" in (update_fields or ()) and not instance.shared:
        Trial.objects.filter(chat=instance).exclude(draft__author=instance.author_id).delete()
        Result.objects.filter(case__chat=instance).exclude(replay__draft__author=instance.author_id).delete()
