from django.http import HttpResponseBase
from ninja import Router

from loops.api.base import Request
from loops.teams.export import export_team

router = Router(tags=["team"])


@router.get("/team/export")
def read_export(request: Request) -> HttpResponseBase:
    """For owners: a zip file of everything that the caller may read, without secrets."""
    return export_team(request.auth)
