"""A task's run: counting its turn, and what its outcome means for the task."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_noop

from loops.agent.guards import Outcome
from loops.chat.scene import Scene
from loops.chat.turn import ChatJob
from loops.engine.job import CannotRun
from loops.engine.outcomes import Explained
from loops.models import Run, Task, Watched
from loops.notifying.deliveries import tell_task
from loops.scheduling import webhook
from loops.scheduling.alarms import arm
from loops.scheduling.briefing import briefing, earlier_floors
from loops.scheduling.firing import wait_for_next_day
from loops.scheduling.lifetime import holding, pause, spent, stop, stop_if_spent
from loops.scheduling.prompts import expand
from loops.scheduling.records import record
from loops.scheduling.watching import watched
from loops.statements import Update
from loops.text import shorten
from loops.wording import Wording, english, worded

MAX_STRIKES = 5
RETRY_SECONDS, MAX_BACKOFF_SECONDS, MAX_RETRY_SECONDS = 60, 900, 3600
_NEEDS_A_PERSON = ("no_connection", "secret_unreadable")
_STOPPED = worded(gettext_noop("The run was stopped."))


@Update
def _count_turn(task_id: str, now: datetime) -> Any:
    under_caps = (
        (Q(max_turns=None) | Q(turns_used__lt=F("max_turns")))
        & (Q(max_microcredits=None) | Q(microcredits__lt=F("max_microcredits")))
        & (Q(expires_at=None) | Q(expires_at__gt=now))
    )
    return Task.objects.filter(under_caps, pk=task_id, status=Task.Status.ACTIVE), {"turns_used": F("turns_used") + 1}


class TaskJob(ChatJob):
    def admit(self) -> Outcome | None:
        """Counts the turn, in the one statement that also checks the caps."""
        assert self.run.task
        if _count_turn(self.run.task.pk, timezone.now()):
            self.run.task.turns_used += 1  # it was read with the claim, just before
            return None
        return Explained(
            "cancelled", "task_ended", why=worded(gettext_noop("The task ended or paused before this run."))
        )

    def set_scene(self) -> Scene:
        task = self.run.task
        assert task
        if not (prompt := expand(self.run.team, task.prompt) or task.task_list or self.run.team.task_list):
            raise CannotRun(gettext_noop("The task has no prompt, and the task list is empty."), "no_prompt")
        self.instruction = prompt
        scene = self.scene_for("\n\n".join([*briefing(task, self.run), prompt]), self.chat.length)
        scene.history = earlier_floors(task, scene.recent)
        scene.task_id, scene.tasks = task.pk, {task.pk: shorten(task.prompt, 80)}
        scene.self_paced, scene.can_notify = task.mode == "self_paced", bool(task.notifier_id)
        return scene

    def commit(self, outcome: Outcome) -> None:
        run = self.run
        assert run.task
        with holding(run.task) as task:
            task.microcredits += run.microcredits
            task.last_run = run if run.started_at else task.last_run
        super().commit(outcome)  # the reply stands before any message about the task
        with holding(task) as task:
            if run.started_at:
                self._keep_score(task, outcome)
            stop_if_spent(task)
            if task.status == Task.Status.ACTIVE:
                self._go_on(task, outcome)
            elif task.status == Task.Status.PAUSED and outcome.status == "completed":
                self._stop_if_finished(task)  # or resuming it would repeat work that is done
        watch = dict(run.input.get("watch", {}))  # a copy, since a database fault repeats this commit
        if (state := watch.pop("state", None)) is not None:
            Run.objects.filter(pk=run.pk).update(input=run.input | {"watch": watch})
            if outcome.status == "completed" and watch["of"] == watched(task):  # it may have been edited since
                Watched.objects.update_or_create({"state": state}, task=task)

    def _keep_score(self, task: Task, outcome: Outcome) -> None:
        run = self.run
        if outcome.status == "completed":
            record(task, "result", worded("%(text)s", text=shorten(run.reply, 300)), run=run)
            if task.failures:
                tell_task(task, f"Scheduled task {task.pk} is working again.")
            task.failures = task.strikes = 0
        elif outcome.status != "cancelled":
            record(task, "failure", self._why, run=run)
            pauses = task.status == Task.Status.ACTIVE and self._must_pause(task, outcome) and not spent(task)
            if not task.failures and not pauses:  # a pause says the same
                tell_task(task, f"A run of scheduled task {task.pk} did not complete. {english(self._why)}")
            task.failures += 1
            mends = outcome.reason in ("agent", "interrupted") or _outlook(outcome) == "passing"
            task.strikes = 0 if mends else task.strikes + 1

    @property
    def _why(self) -> Wording:
        return self.run.why or _STOPPED

    def _must_pause(self, task: Task, outcome: Outcome) -> bool:
        only_time = task.mode == "once" and not task.next_fire_at
        return only_time or _outlook(outcome) == "account" or outcome.reason in _NEEDS_A_PERSON

    def _go_on(self, task: Task, outcome: Outcome) -> None:
        if outcome.status == "completed":
            self._go_on_from_success(task)
        elif outcome.reason == "daily_limit":
            wait_for_next_day(task, self._why)
        elif outcome.status == "cancelled":
            if not task.next_fire_at:  # nothing else would ever wake it
                pause(task, self._why)
        elif self._must_pause(task, outcome):
            pause(task, self._why)
        elif task.strikes >= MAX_STRIKES:
            pause(task, worded(gettext_noop("Five runs in a row did not complete. The last: %(why)s"), why=self._why))
        else:
            self._try_again(task, provider_is_down=_outlook(outcome) == "passing")

    def _go_on_from_success(self, task: Task) -> None:
        assert self.run.finished_at and self.context
        if task.mode == "self_paced" and not self.scene.self_paced:  # it was edited during this run
            arm(task, self.run.finished_at + timedelta(seconds=RETRY_SECONDS))
        elif task.mode == "self_paced" and (wakeup := self.context.pending.wakeup):
            arm(task, self.run.finished_at + timedelta(seconds=wakeup[0]))
            task.why = worded("%(text)s", text=wakeup[1]) if wakeup[1] else None
        else:
            self._stop_if_finished(task)

    def _stop_if_finished(self, task: Task) -> None:
        assert self.context
        if task.mode == "self_paced":
            if self.scene.self_paced and not self.context.pending.wakeup:
                stop(task, "no_wakeup")
        elif not task.next_fire_at and not task.timetable.next_after(timezone.now()):
            stop(task, "done")

    def _try_again(self, task: Task, *, provider_is_down: bool) -> None:
        assert self.run.finished_at
        most = MAX_BACKOFF_SECONDS if provider_is_down else MAX_RETRY_SECONDS
        until = self.run.finished_at + timedelta(seconds=min(RETRY_SECONDS * 2 ** min(task.failures - 1, 10), most))
        slot = task.next_fire_at
        if task.mode == "self_paced" or not slot:
            slot = until
        elif provider_is_down:  # the last slot that the back-off reaches
            timetable = task.timetable
            while (later := timetable.next_after(slot)) and later <= until:
                slot = later
        if slot != task.next_fire_at:
            arm(task, slot)
            task.why = worded(gettext_noop("Waiting longer before the next try. %(why)s"), why=self._why)
            record(task, "skipped", task.why)
        if provider_is_down and self.run.input.get("webhook") and not self._has_acted():
            webhook.try_again(task, self.run, until)

    def _has_acted(self) -> bool:
        return any(event.data["name"] in self.acting for event in self.run.events.filter(type="tool_call"))


def _outlook(outcome: Outcome) -> str:
    return outcome.fault.outlook if outcome.fault else ""
