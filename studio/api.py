from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status
from pydantic import Field

from loops.access import Actor
from loops.api import profiles
from loops.api.base import Credits, Request, Window, list_of, listed
from loops.api.runs import RunOut
from loops.errors import NotFound
from loops.models import Chat, Profile, Run
from loops.profiles.settings import ProfileSettings
from loops.wording import english
from studio import cases, conversation, drafts, editing, improving, replays, review, scores, trials
from studio.expectations import Expectations
from studio.models import Case, Draft, Improvement

router = Router(tags=["studio"])
DRAFT = "/studio/drafts/{int:draft_id}"


class NewDraft(Schema):
    """With neither, the draft is of a new profile."""

    profile: int | None = None
    run: int | None = None


class ChangeOut(Schema):
    field: str
    before: Any
    after: Any
    costs_more: bool
    acts: bool


class ImprovementOut(Schema):
    id: int
    goal: str
    running: bool
    passed: bool
    message: str | None
    max_credits: Credits = Field(validation_alias="cap")
    credits: Credits = Field(validation_alias="spent")
    best_replay: int | None = Field(validation_alias="best_id")

    @staticmethod
    def resolve_message(improvement: Improvement) -> str | None:
        return english(improvement.why) if improvement.why else None


class DraftRow(Schema):
    id: int
    status: str
    profile_id: int | None
    based_on: int | None


class DraftOut(DraftRow):
    profile: ProfileSettings
    changes: list[ChangeOut]
    dropped: list[str]
    newer_version: int | None
    replay_credits: Credits = Field(description="What a replay is likely to cost.")
    improvement: ImprovementOut | None


class Text(Schema):
    text: str


class Naming(Schema):
    name: str = Field("", description="For a new profile.")


class OneField(Schema):
    field: str


class Merge(Schema):
    version: int
    theirs: list[str] = Field([], description="Fields that both changed, for which the newer version wins.")


class NewTrial(Schema):
    prompt: str = ""
    chat: int | None = None


class Goal(Schema):
    goal: str
    max_credits: Decimal


class OneRun(Schema):
    run: int


class CaseOut(Schema):
    id: int
    title: str
    profile: int = Field(validation_alias="profile_id")
    run: int | None = Field(validation_alias="run_id")
    expectations: Expectations


class CaseFilter(Window):
    profile: int


class CheckOut(Schema):
    name: str
    wanted: Any
    met: bool | None


class SideOut(Schema):
    run: RunOut
    passed: bool | None
    checks: list[CheckOut]


class RowOut(Schema):
    case: CaseOut
    current: SideOut
    proposed: SideOut


class ReplayOut(Schema):
    id: int = Field(validation_alias="replay.pk")
    ended: bool
    passes: bool = Field(validation_alias="proposed.passes")
    rows: list[RowOut]


def _shown(actor: Actor, draft_id: int) -> dict[str, Any]:
    draft = actor.find(Draft, draft_id, "profile__current", "team")
    newer = editing.newer_version(draft)
    return {name: getattr(draft, name) for name in DraftRow.model_fields} | {
        "profile": draft.settings,
        "changes": review.review(draft),
        "dropped": list(draft.dropped),
        "newer_version": newer and newer.number,
        "replay_credits": replays.likely_cost(draft, cases.cases_of(actor, draft.profile_id)),
        "improvement": draft.improvements.order_by("pk").last(),
    }


@router.post("/studio/drafts", response={201: DraftOut})
def add_draft(request: Request, body: NewDraft) -> Any:
    actor = request.auth
    profile = None if body.profile is None else actor.find(Profile, body.profile)
    source = None if body.run is None else actor.find(Run, body.run)
    return Status(201, _shown(actor, drafts.open_draft(actor, profile, source).pk))


@router.get("/studio/drafts", response=list_of(DraftRow))
def list_drafts(request: Request, window: Query[Window]) -> Any:
    """Your open ones."""
    return listed(request.auth.all(Draft).filter(status=Draft.Status.OPEN).order_by("-pk"), window)


@router.get(DRAFT, response=DraftOut)
def read_draft(request: Request, draft_id: int) -> Any:
    return _shown(request.auth, draft_id)


@router.delete(DRAFT, response={204: None})
def discard_draft(request: Request, draft_id: int) -> Any:
    improving.stop(request.auth, request.auth.find(Draft, draft_id), discard=True)
    return Status(204, None)


@router.post(f"{DRAFT}/messages", response={201: OneRun})
def ask_studio(request: Request, draft_id: int, body: Text) -> Any:
    return Status(201, {"run": conversation.ask(request.auth, request.auth.find(Draft, draft_id), body.text).pk})


@router.post(f"{DRAFT}/apply", response=profiles.ProfileOut)
def apply_draft(request: Request, draft_id: int, body: Naming = Naming(name="")) -> Any:  # noqa: B008
    return profiles.shown(drafts.apply(request.auth, request.auth.find(Draft, draft_id), body.name))


@router.post(f"{DRAFT}/drop", response=DraftOut)
def drop_change(request: Request, draft_id: int, body: OneField) -> Any:
    editing.drop(request.auth, request.auth.find(Draft, draft_id), body.field)
    return _shown(request.auth, draft_id)


@router.post(f"{DRAFT}/keep", response=DraftOut)
def keep_change(request: Request, draft_id: int, body: OneField) -> Any:
    editing.keep(request.auth, request.auth.find(Draft, draft_id), body.field)
    return _shown(request.auth, draft_id)


@router.post(f"{DRAFT}/undo", response=DraftOut)
def undo_step(request: Request, draft_id: int) -> Any:
    editing.undo(request.auth, request.auth.find(Draft, draft_id))
    return _shown(request.auth, draft_id)


@router.post(f"{DRAFT}/merge", response=DraftOut)
def merge_draft(request: Request, draft_id: int, body: Merge) -> Any:
    editing.merge(request.auth, request.auth.find(Draft, draft_id), body.version, body.theirs)
    return _shown(request.auth, draft_id)


@router.post(f"{DRAFT}/stop", response=DraftOut)
def stop_draft(request: Request, draft_id: int) -> Any:
    improving.stop(request.auth, request.auth.find(Draft, draft_id))
    return _shown(request.auth, draft_id)


@router.post(f"{DRAFT}/trials", response={201: OneRun})
def add_trial(request: Request, draft_id: int, body: NewTrial) -> Any:
    actor = request.auth
    draft, chat = actor.find(Draft, draft_id), None if body.chat is None else actor.find(Chat, body.chat)
    return Status(201, {"run": trials.try_draft(actor, draft, body.prompt, chat).pk})


@router.post(f"{DRAFT}/replays", response={201: ReplayOut})
def add_replay(request: Request, draft_id: int) -> Any:
    return Status(201, scores.table(request.auth, replays.replay(request.auth, request.auth.find(Draft, draft_id))))


@router.get(DRAFT + "/replays/{int:replay_id}", response=ReplayOut)
def read_replay(request: Request, draft_id: int, replay_id: int) -> Any:
    if not (replay := request.auth.find(Draft, draft_id).replays.filter(pk=replay_id).first()):
        raise NotFound(_("This draft has no such replay."))
    return scores.table(request.auth, replay)


@router.post(f"{DRAFT}/improvements", response={201: ImprovementOut})
def add_improvement(request: Request, draft_id: int, body: Goal) -> Any:
    return Status(201, improving.improve(request.auth, request.auth.find(Draft, draft_id), body.goal, body.max_credits))


@router.post("/studio/cases", response={201: CaseOut})
def pin_run(request: Request, body: OneRun) -> Any:
    return Status(201, cases.pin(request.auth, request.auth.find(Run, body.run)))


@router.get("/studio/cases", response=list_of(CaseOut))
def list_cases(request: Request, query: Query[CaseFilter]) -> Any:
    return listed(cases.cases_of(request.auth, request.auth.find(Profile, query.profile).pk), query)


@router.patch("/studio/cases/{int:case_id}", response=CaseOut)
def update_case(request: Request, case_id: int, body: Expectations) -> Any:
    return cases.expect(request.auth, request.auth.find(Case, case_id), body.model_dump(exclude_unset=True))


@router.delete("/studio/cases/{int:case_id}", response={204: None})
def unpin_case(request: Request, case_id: int) -> Any:
    cases.unpin(request.auth, request.auth.find(Case, case_id))
    return Status(204, None)
