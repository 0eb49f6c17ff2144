from typing import Any

from loops.access import Actor
from loops.models import AuditEntry
from loops.wording import worded


def audit(actor: Actor, template: str, **values: Any) -> None:
    """Records who changed the team's members, connections, secrets or limits. No value may be a secret."""
    AuditEntry.objects.create(team=actor.team, user=actor.user, wording=worded(template, **values))
