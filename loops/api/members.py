"""Members, invitations, the caller's own tokens, and the audit log."""

from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status
from pydantic import ConfigDict, Field

from loops.api.base import Request, Window, list_of, listed
from loops.models import AuditEntry, Invitation, Membership, Role, Token
from loops.sealing import digest
from loops.teams.invitations import InvitationFields, invite, link_to, revoke_invitation
from loops.teams.members import change_role, remove_member
from loops.teams.tokens import TokenFields, issue_token, revoke_token

router = Router(tags=["members"])


class MemberOut(Schema):
    id: int
    user: str = Field(validation_alias="user.username")
    role: Role


class MemberChange(Schema):
    model_config = ConfigDict(extra="forbid")

    role: Role


class InvitationOut(Schema):
    id: int
    role: Role
    expires_at: datetime


class NewInvitation(InvitationOut):
    url: str


class TokenOut(Schema):
    id: int
    name: str
    created_at: datetime


class NewToken(TokenOut):
    token: str


class AuditOut(Schema):
    at: datetime
    user: str | None = Field(None, validation_alias="user.username")
    text: str


@router.get("/members", response=list_of(MemberOut))
def list_members(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Membership).select_related("user").order_by("id"), window)


@router.patch("/members/{int:member_id}", response=MemberOut)
def update_member(request: Request, member_id: int, body: MemberChange) -> Membership:
    """409 for the last owner."""
    return change_role(request.auth, request.auth.find(Membership, member_id), body.role)


@router.delete("/members/{int:member_id}", response={204: None})
def delete_member(request: Request, member_id: int) -> Any:
    """Ends the member's tokens and pauses their tasks. Any member may remove themselves; 409 for the last owner."""
    remove_member(request.auth, request.auth.find(Membership, member_id))
    return Status(204, None)


@router.get("/invitations", response=list_of(InvitationOut))
def list_invitations(request: Request, window: Query[Window]) -> Any:
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(Invitation).order_by("id"), window)


@router.post("/invitations", response={201: NewInvitation})
def create_invitation(request: Request, body: InvitationFields) -> Any:
    """`url` admits one person, and is given only here."""
    invitation, secret = invite(request.auth, body)
    return Status(201, vars(invitation) | {"url": link_to(request, secret)})


@router.delete("/invitations/{int:invitation_id}", response={204: None})
def delete_invitation(request: Request, invitation_id: int) -> Any:
    revoke_invitation(request.auth, request.auth.find(Invitation, invitation_id))
    return Status(204, None)


@router.get("/tokens", response=list_of(TokenOut))
def list_tokens(request: Request, window: Query[Window]) -> Any:
    """The caller's own, in this team."""
    return listed(request.auth.all(Token).order_by("id"), window)


@router.post("/tokens", response={201: NewToken})
def create_token(request: Request, body: TokenFields) -> Any:
    """`token` is given only here."""
    secret = issue_token(request.auth, body.name)
    return Status(201, vars(Token.objects.get(digest=digest(secret))) | {"token": secret})


@router.delete("/tokens/{int:token_id}", response={204: None})
def delete_token(request: Request, token_id: int) -> Any:
    revoke_token(request.auth, request.auth.find(Token, token_id))
    return Status(204, None)


@router.get("/audit", response=list_of(AuditOut))
def list_audit(request: Request, window: Query[Window]) -> Any:
    """Newest first."""
    request.auth.require(Role.OWNER)
    return listed(request.auth.all(AuditEntry).select_related("user").order_by("-id"), window)
