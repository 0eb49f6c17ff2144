"""A call that can change something waits here for a person. The answer may come from any process."""

from contextlib import suppress

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from loops import live
from loops.access import Actor
from loops.agent.tool import Arguments, ToolError
from loops.db import Lock, hold, in_thread, writing
from loops.engine.queue import tell_watchers
from loops.errors import Conflict
from loops.models import Approval, Role, Run
from loops.notifying.deliveries import tell_task
from loops.scheduling.records import record
from loops.teams.audit import audit
from loops.text import clean_json, shorten
from loops.tools.context import ToolContext
from loops.wording import english, worded

POLL_SECONDS = 2  # behind the channel layer
Status = Approval.Status
_ANSWERS = {
    Status.APPROVED: gettext_noop("Approved a call of %(tool)s."),
    Status.DENIED: gettext_noop("Denied a call of %(tool)s."),
    Status.EXPIRED: gettext_noop("Nobody answered in time, so the call of %(tool)s was not made."),
}


async def wait_for_approval(context: ToolContext, tool: str, arguments: Arguments) -> None:
    """Returns once the call may be made. If the run ends meanwhile, its closing withdraws the request."""
    run, trace = context.run, context.trace
    await trace.flush()  # whoever is asked must be able to read what led to the call
    run.waiting = True
    async with live.listening(live.run(run.pk)) as hear:
        approval = await in_thread(_ask, run, tool, clean_json(arguments))
        trace.emit("approval_requested", approval=approval.pk, name=tool, arguments=approval.arguments)
        while (approval := await in_thread(_as_it_stands, approval.pk)).status == Status.PENDING:
            await hear(min(POLL_SECONDS, max((approval.expires_at - timezone.now()).total_seconds(), 0)))
    by = approval.decided_by and approval.decided_by.username
    trace.emit("approval_decided", approval=approval.pk, name=tool, status=approval.status, by=by)
    async with live.listening(live.chat(run.chat_id or 0)) as hear:
        while not await in_thread(_take_lane_back, run):
            await hear(POLL_SECONDS)
    run.waiting = False
    if approval.status != Status.APPROVED:
        said = "Nobody approved this call in time" if approval.status == Status.EXPIRED else "A person denied this call"
        hint = "Do not try it again or in another way. Finalize, and say what was not done."
        raise ToolError("APPROVAL_DENIED", f"{said}, so it was not made.", hint)


def _ask(run: Run, tool: str, arguments: Arguments) -> Approval:
    with writing():
        if not Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(waiting=True):
            raise ToolError("APPROVAL_DENIED", "The run has ended.")
        approval = Approval.objects.create(team_id=run.team_id, run=run, tool=tool, arguments=arguments)
        if run.task:
            template = gettext_noop("Scheduled task %(id)s asks for approval to call %(tool)s.")
            asks = worded(template, id=run.task.pk, tool=tool)
            record(run.task, "approval", asks, run=run)
            call = shorten(" ".join(approval.arguments_text.split()), 500)
            page = f"at {settings.PUBLIC_URL}/runs/{run.pk}" if settings.PUBLIC_URL else "on the task's page"
            how = f"Answer within 15 minutes, with `qloop approve {approval.pk}` or {page}"
            tell_task(run.task, f"{english(asks)}\n{call}\n{how}", team_too=not run.task.notifier_id)
        live.publish(live.ENGINES, "wake")
        _announce(approval)
    return approval


def _announce(approval: Approval) -> None:
    live.publish(live.run(approval.run_id), "approval", approval=approval.pk)
    live.publish(live.team(approval.team_id), "approval", approval=approval.pk)
    tell_watchers(approval.run)


def _as_it_stands(approval_id: int) -> Approval:
    approval = Approval.objects.select_related("decided_by").get(pk=approval_id)
    if approval.status == Status.PENDING and approval.expires_at <= timezone.now():
        with writing(), suppress(Conflict):  # a person was just in time
            _settle(approval, Status.EXPIRED)
    return approval


def _settle(approval: Approval, status: Approval.Status, actor: Actor | None = None) -> None:
    user = actor.user if actor else None
    if not Approval.objects.filter(pk=approval.pk, status=Status.PENDING).update(status=status, decided_by=user):
        raise _too_late()
    approval.status, approval.decided_by = status, user
    if task := approval.run.task:
        record(
            task,
            "changed" if user else "approval",
            worded(_ANSWERS[status], tool=approval.tool),
            user=user,
            run=approval.run,
        )
    _announce(approval)


def _too_late() -> Conflict:
    return Conflict(_("This call is no longer waiting: it was answered, its time ran out, or its run ended."), "stale")


def _take_lane_back(run: Run) -> bool:
    """Another run of the chat may have started during the wait, and they go one at a time."""
    with writing():
        hold(Lock.CLAIMING)
        others = Run.objects.filter(status=Run.Status.RUNNING, lane=run.lane, waiting=False).exclude(pk=run.pk)
        if run.lane and others.exists():
            return False
        Run.objects.filter(pk=run.pk).update(waiting=False)
        tell_watchers(run)
    return True


def decide(actor: Actor, approval: Approval, *, approved: bool) -> Approval:
    """The first answer counts."""
    actor.require(Role.EDITOR)
    with writing():
        going = Run.objects.filter(pk=approval.run_id, status=Run.Status.RUNNING, stop_requested=False)
        if approval.expires_at <= timezone.now() or not going.exists():
            raise _too_late()
        _settle(approval, Status.APPROVED if approved else Status.DENIED, actor)
        if approved:
            template = gettext_noop("Approved a call of %(tool)s in run %(run)s.")
            audit(actor, template, tool=approval.tool, run=approval.run_id)
    return approval
