"""A team's model connections, and which one a run uses."""

import os
import re
from decimal import Decimal
from typing import Annotated, Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict, Field

from loops.access import Actor
from loops.db import in_thread, writing
from loops.errors import Conflict, Refusal
from loops.llm.types import Endpoint, Prices, Wire
from loops.models import Connection, Profile, Role, Team
from loops.outbound.addresses import check_url, parse_url
from loops.outbound.redaction import secrets_by_name
from loops.statements import Select
from loops.teams.audit import audit
from loops.validation import FieldRefusal, about, checked

ENVIRONMENT = "environment"
Price = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=8)]
_ROUTE = re.compile(r"/(chat/completions|responses)/?$")
_learned_of_environment: dict[str, Any] = {}


class ConnectionFields(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=100)
    base_url: str = Field(max_length=2000)
    model: str = Field(min_length=1, max_length=200)
    api_key: str | None = Field(None, max_length=4000)  # None keeps the stored one
    wire: Wire = "chat"
    input_price: Price | None = None
    cached_input_price: Price | None = None
    output_price: Price | None = None
    context_window: int | None = Field(None, ge=512, le=100_000_000)
    concurrency: int = Field(256, ge=1, le=10_000)
    fallback: int | None = None


def fields_of(connection: Connection) -> dict[str, Any]:
    """Everything but the key."""
    return {name: connection.serializable_value(name) for name in ConnectionFields.model_fields if name != "api_key"}


def drafted(actor: Actor, given: dict[str, Any], connection: Connection | None = None) -> Connection:
    """The connection with these fields checked and set, and not saved yet."""
    actor.require(Role.OWNER)
    fields = checked(ConnectionFields, (fields_of(connection) if connection else {}) | given)
    connection = connection or Connection(team=actor.team)
    fields.base_url = _ROUTE.sub("", fields.base_url)  # as providers' examples give it
    if fields.wire != "demo" and not is_plain_url(fields.base_url):
        raise FieldRefusal({"base_url": _("Use an address such as https://api.example.com/v1, with no key in it.")})
    if fields.api_key and not (fields.api_key.isascii() and fields.api_key.isprintable()):
        raise FieldRefusal({"api_key": _("A key has only plain letters, digits and signs. Copy it again.")})
    prices = (fields.input_price, fields.output_price)
    if None in prices and (prices != (None, None) or fields.cached_input_price is not None):
        raise FieldRefusal({"output_price": _("Give both the input and the output price, or no price at all.")})
    if fields.fallback is not None:
        fallback = actor.find(Connection, fields.fallback)
        if fallback == connection or fallback.wire == "demo":  # scripted answers would pass a failure off as a success
            raise FieldRefusal({"fallback": _("The fallback must be another connection, to a real model.")})

    if fields.base_url != connection.base_url:  # a key must not follow a URL that someone else chose
        connection.api_key, connection.trusted = "", actor.user.is_superuser
    if (fields.base_url, fields.model, fields.wire) != (connection.base_url, connection.model, connection.wire):
        connection.learned = {}
    if fields.api_key is not None:
        connection.api_key = fields.api_key.removeprefix("Bearer ")
    connection.fallback_id = fields.fallback
    for name, value in fields.model_dump(exclude={"api_key", "fallback"}).items():
        setattr(connection, name, value)
    return connection


def is_plain_url(url: str) -> bool:
    try:
        parsed = parse_url(url)
    except Refusal:
        return False
    has_login = parsed.raw_user is not None or parsed.raw_password is not None
    return url.isprintable() and not has_login and not any(secrets_by_name(parsed.query))  # every member sees it


async def check_place(draft: Connection) -> None:
    """Refuses a private address now, with the reason. Each request checks again as it connects."""
    if draft.wire != "demo" and not draft.trusted:
        with about("base_url"):
            await check_url(draft.base_url)


async def save_connection(actor: Actor, draft: Connection) -> None:
    await check_place(draft)
    await in_thread(store_connection, actor, draft)


def store_connection(actor: Actor, draft: Connection) -> None:
    with writing():
        old_key = Connection.objects.filter(pk=draft.pk).values_list("sealed_api_key", flat=True).first() or ""
        draft.save()
        if draft.wire == "demo":
            return audit(actor, gettext_noop("Added the demo model."))
        template = gettext_noop("Saved the connection %(name)s, to the model %(model)s at %(url)s.")
        audit(actor, template, name=draft.name, model=draft.model, url=draft.base_url)
        if draft.sealed_api_key != old_key:
            stored, removed = (
                gettext_noop("Stored a new key for %(name)s."),
                gettext_noop("Removed the key of %(name)s."),
            )
            audit(actor, stored if draft.sealed_api_key else removed, name=draft.name)


def delete_connection(actor: Actor, connection: Connection) -> None:
    actor.require(Role.OWNER)
    users = Profile.objects.filter(team=actor.team, current__settings__connection=connection.pk)
    if names := list(users.values_list("name", flat=True)[:5]):
        raise Conflict(_("These profiles use it: %(names)s. Give them another first.") % {"names": ", ".join(names)})
    with writing():
        connection.delete()
        audit(actor, gettext_noop("Deleted the connection %(name)s."), name=connection.name)


def endpoint_of(connection: Connection, *, with_fallback: bool = True) -> Endpoint:
    prices = None
    if connection.input_price is not None and connection.output_price is not None:
        prices = Prices(connection.input_price, connection.output_price, connection.cached_input_price)
    fallback = connection.fallback if with_fallback else None
    return Endpoint(
        key=str(connection.pk),
        name=connection.name,
        base_url=connection.base_url,
        model=connection.model,
        api_key=connection.api_key,
        wire=connection.wire,  # type: ignore[arg-type]
        prices=prices,
        context_window=connection.context_window,
        concurrency=connection.concurrency,
        trusted=connection.trusted,
        learned=connection.learned,
        fallback=endpoint_of(fallback, with_fallback=False) if fallback else None,
    )


def environment_endpoint(team: Team) -> Endpoint | None:
    """Each team has a key, and so a limit of requests at once, to itself: a busy one must not hold up the rest."""
    if not (model := os.environ.get("QLOOP_MODEL")):
        return None
    base_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    key = os.environ.get("OPENAI_API_KEY", "")
    learned = dict(_learned_of_environment)
    return Endpoint(f"{ENVIRONMENT}.{team.pk}", model, base_url, model, key, trusted=True, learned=learned)


@Select
def _connection(team_id: int, pk: int) -> QuerySet[Connection]:
    return Connection.objects.filter(team_id=team_id, pk=pk)


def find_endpoint(team: Team, connection_id: int | None = None) -> Endpoint | None:
    """That connection; with none named, the team's default, or else the environment's."""
    if not (connection_id := connection_id or team.default_connection_id):
        return environment_endpoint(team)
    connection = _connection.first(team.pk, connection_id)
    return endpoint_of(connection) if connection else None


def remember(endpoint: Endpoint, learned: dict[str, Any]) -> None:
    if endpoint.key.startswith(ENVIRONMENT):
        _learned_of_environment.update(learned)
    else:
        Connection.objects.filter(pk=endpoint.key, base_url=endpoint.base_url, model=endpoint.model).update(
            learned=learned
        )
