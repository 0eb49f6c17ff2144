"""Trying models out: an endpoint's list, the test of a connection, and the scripted demo."""

import asyncio
import secrets

from django.utils import timezone
from django.utils.translation import gettext as _

from loops.access import Actor
from loops.db import in_thread, writing
from loops.engine.writer import store_charges
from loops.errors import Conflict, Refusal
from loops.llm import faults, prices, probe
from loops.llm.types import Attempt, Fault
from loops.models import Connection, Role, Run, Team
from loops.teams.connections import check_place, drafted, endpoint_of, find_endpoint, store_connection
from loops.teams.settings import TeamChange, change_team


async def models_of(draft: Connection) -> list[str]:
    await check_place(draft)
    try:
        return await probe.list_models(endpoint_of(draft, with_fallback=False))
    except Fault as fault:
        raise Refusal(faults.describe(fault.name, fault.words), fault.name) from None


async def prove(actor: Actor, draft: Connection) -> probe.ProbeResult:
    """Asks the model for one tool call, and charges the team for it, even if the asker has left by then."""

    async def ask_and_charge() -> probe.ProbeResult:
        result = await probe.prove_tool_call(endpoint_of(draft, with_fallback=False))
        await in_thread(_charge, actor, result.attempts)
        return result

    await check_place(draft)
    return await asyncio.shield(ask_and_charge())


def _charge(actor: Actor, attempts: list[Attempt]) -> None:
    # Charges are keyed by run, and no run has a negative id.
    no_run = Run(pk=-1 - secrets.randbits(62), team=actor.team, author=actor.user)
    with writing():
        store_charges([(no_run, number, timezone.now(), attempt) for number, attempt in enumerate(attempts, 1)])


async def lacks_prices(draft: Connection) -> bool:
    if draft.wire == "demo" or draft.input_price is not None:
        return False
    return not await asyncio.to_thread(prices.is_known, draft.model, draft.base_url)


def has_real_model(team: Team) -> bool:
    return team.default_connection.wire != "demo" if team.default_connection else bool(find_endpoint(team))


def use_demo(actor: Actor) -> None:
    """Makes the demo model the default. It never replaces a real one, whose tasks would get scripted answers."""
    actor.require(Role.OWNER)
    if has_real_model(actor.team):
        raise Conflict(_("The team already has a real model, so the demo model is not needed."))
    with writing():
        if not (demo := actor.all(Connection).filter(wire="demo").first()):
            demo = drafted(actor, {"name": _("Demo model"), "base_url": "", "model": "demo", "wire": "demo"})
            store_connection(actor, demo)
        change_team(actor, TeamChange(default_connection=demo.pk))
