"""API tokens. Only their hashes are stored."""

import secrets

from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import writing
from loops.models import Token
from loops.sealing import digest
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


def actor_for_token(secret: str) -> Actor | None:
    try:
        token = Token.objects.select_related("membership__user", "membership__team").get(digest=digest(secret))
    except Token.DoesNotExist:
        return None
    return Actor(token.membership) if token.membership.user.is_active else None
