from django.http import HttpResponseBase
from django.shortcuts import render

from loops.models import Role
from loops.teams.export import export_team
from loops.web.pages import PageRequest, page


@page("GET", "POST", role=Role.OWNER)
def export(request: PageRequest) -> HttpResponseBase:
    return export_team(request.actor) if request.method == "POST" else render(request, "export/team.html")
