"""API tokens. Only their hashes are stored."""

import secrets

from django.db.models import QuerySet
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import writing
from loops.models import Membership, Token
from loops.sealing import digest
from loops.statements import Select
from loops.teams.audit import audit
from loops.validation import checked


class TokenFields(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=100)


def issue_token(actor: Actor, name: str) -> str:
    name, secret = checked(TokenFields, {"name": name}).name, f"ql_{secrets.token_urlsafe(32)}"
    with writing():
        Token.objects.create(membership=actor.membership, name=name, digest=digest(secret))
        audit(actor, gettext_noop("Made the API token %(name)s."), name=name)
    return secret


def revoke_token(actor: Actor, token: Token) -> None:
    with writing():
        token.delete()
        audit(actor, gettext_noop("Revoked the API token %(name)s."), name=token.name)


@Select
def _member_with_token(hashed: str) -> QuerySet[Membership]:
    return Membership.objects.filter(tokens__digest=hashed, user__is_active=True).select_related("user", "team")


def actor_for_token(secret: str) -> Actor | None:
    member = _member_with_token.first(digest(secret))
    return Actor(member) if member else None
