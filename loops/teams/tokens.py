"""API tokens. Only their hashes are stored."""

import secrets

from loops.access import Actor
from loops.models import Token
from loops.sealing import digest


def issue_token(actor: Actor, name: str) -> str:
    secret = f"ql_{secrets.token_urlsafe(32)}"
    Token.objects.create(membership=actor.membership, name=name, digest=digest(secret))
    return secret


def actor_for_token(secret: str) -> Actor | None:
    try:
        token = Token.objects.select_related("membership__user", "membership__team").get(digest=digest(secret))
    except Token.DoesNotExist:
        return None
    return Actor(token.membership) if token.membership.user.is_active else None
