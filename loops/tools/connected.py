"""The tools of a team's HTTP services and MCP servers."""

from loops.agent.tool import Tool
from loops.models import Team
from loops.profiles.settings import ProfileSettings
from loops.tools.catalogue import Switch
from loops.tools.context import ToolContext


def switches(team: Team) -> list[Switch]:
    return []


async def switched_on(settings: ProfileSettings, context: ToolContext) -> list[Tool]:
    return []
