"""Who may do what. Pages, sockets and the API find things through an `Actor`; services call `require`."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from loops.errors import Forbidden, NotFound
from loops.models import Membership, Role, Team, TeamOwned, Token, User

M = TypeVar("M", bound=TeamOwned | Membership | Token)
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

    def all(self, model: type[M]) -> QuerySet[M]:
        return model._default_manager.filter(model.readable_by(self.membership))

    def find(self, model: type[M], pk: Any, *related: str) -> M:
        """The row, if this actor may read it. Another team's is as unknown as one that never was."""
        rows = self.all(model)
        try:
            return (rows.select_related(*related) if related else rows).get(pk=pk)
        except (model.DoesNotExist, ValueError, TypeError):
            raise NotFound(_("No such %(thing)s was found.") % {"thing": model._meta.verbose_name}) from None
