"""Who may do what. Pages, sockets and the API find things through an `Actor`; services call `require`."""

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from loops.errors import Forbidden, NotFound
from loops.models import Membership, Role, Team, TeamOwned, Token, User
from loops.statements import Select

type Readable = TeamOwned | Membership | Token
_RANKS: dict[str, int] = {Role.VIEWER: 0, Role.EDITOR: 1, Role.OWNER: 2}


@dataclass(frozen=True)
class Actor:
    """One user in one team."""

    membership: Membership

    @property
    def user(self) -> User:
        return self.membership.user

    @property
    def team(self) -> Team:
        return self.membership.team

    @property
    def role(self) -> str:
        return self.membership.role

    @property
    def can_edit(self) -> bool:
        return _RANKS[self.role] >= _RANKS[Role.EDITOR]

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    @property
    def time_zone(self) -> str:
        return self.user.time_zone or self.team.time_zone

    def require(self, role: Role) -> None:
        if _RANKS[self.role] < _RANKS[role]:
            raise Forbidden(_("This needs the role %(role)s. Ask one of the team's owners.") % {"role": role.label})

    def all[M: Readable](self, model: type[M]) -> QuerySet[M]:
        return model._default_manager.filter(model.readable_by(self.membership))  # type: ignore[return-value]

    def find[M: Readable](self, model: type[M], pk: Any, *related: str) -> M:
        """The row, if this actor may read it. Another team's is as unknown as one that never was."""
        member, key = self.membership, _as_key(model, pk)
        if key is not None and (row := _finder(cast(Any, model), related).first(key, member.team_id, member.user_id)):
            return row
        raise NotFound(_("No such %(thing)s was found.") % {"thing": model._meta.verbose_name})


def _as_key(model: Any, given: Any) -> int | str | None:
    """None for what the database could not even compare."""
    try:
        key = model._meta.pk.get_prep_value(given)
        return key if (key.isprintable() if isinstance(key, str) else abs(key) < 2**63) else None
    except ValueError, TypeError, OverflowError:
        return None


@cache
def _finder(model: Any, related: tuple[str, ...]) -> Select[Any]:
    """Compiled once, so a model's `readable_by` may use only the member's `team_id` and `user_id`."""

    def build(pk: Any, team_id: Any, user_id: Any) -> QuerySet[Any]:
        rows = model._default_manager.filter(
            model.readable_by(SimpleNamespace(team_id=team_id, user_id=user_id)), pk=pk
        )
        return rows.select_related(*related) if related else rows

    return Select(build)
