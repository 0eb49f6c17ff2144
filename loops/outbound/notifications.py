"""Notifications through Apprise. A notifier's URL is a secret, so no error or log line quotes it."""

import asyncio
import logging
import re
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.request import getproxies

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.addresses import MAX_URL_CHARS, AddressRefused, check_host
from loops.outbound.errors import OutboundError
from loops.outbound.socket_guard import Guard, guarded_sockets, is_guarded
from loops.text import clean, shorten

if TYPE_CHECKING:
    import apprise

SEND_SECONDS = 30

# These name a server of the user's choice, and each has a form with TLS that ends in "s".
_SELF_HOSTED = (
    *("apprise", "bark", "form", "gotify", "hassio", "json", "mailto", "matrix", "mmost", "ntfy", "rocket", "signal"),
    "xml",
)
_HOSTED = (
    *("dingtalk", "discord", "feishu", "gchat", "lark", "mailgun", "opsgenie", "pagerduty", "pbul", "pover", "resend"),
    *("schan", "sendgrid", "slack", "telegram", "tgram", "twilio", "webex", "wecombot", "workflow", "workflows"),
    *("wxteams", "zulip"),
)
SCHEMES = frozenset({*_SELF_HOSTED, *(f"{name}s" for name in _SELF_HOSTED), *_HOSTED})
# Left out on purpose: whatever names a file (template, attach, pgp…), follows redirects, or retries by itself.
OPTIONS = frozenset(
    {
        *("action", "alias", "api-version", "apikey", "auth", "avatar", "avatar_url", "batch", "bcc", "botname", "cc"),
        *("channel", "channels", "class", "click", "dedup", "discovery", "e2ee", "email", "entity", "expire", "footer"),
        *("format", "from", "group", "icon", "icon_url", "id", "image", "interval", "key", "level", "method", "mode"),
        *("msgtype", "name", "nid", "overflow", "pa", "pass", "password", "ping", "port", "prefix", "preview"),
        *("priority", "region", "reply", "route", "routeid", "secret", "severity", "sid", "sig", "silent", "smtp"),
        *("sound", "sp", "sv", "tags", "team", "thread", "to", "token", "topic", "user", "verify", "version"),
        *("webhook", "workspace", "xtags"),
    }
)
# These call people for an @name in plain text, which a model may have copied from any web page.
_MENTIONING = ("discord", "matrix", "mmost", "rocket", "zulip")
_MENTION = re.compile(r"(?<![^\W_])@(?=\S)")
_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")


def check_notifier_url(url: str) -> None:
    """The first call loads Apprise's plugins, so make it off the event loop."""
    _service(url)


async def check_notifier_host(url: str) -> None:
    """For forms: an early refusal under the address rule."""
    scheme, service = await asyncio.to_thread(_service, url)
    # A host with no dot may be a topic or a token, which no name server should be asked about.
    if scheme.removesuffix("s") in _SELF_HOSTED and re.search(r"[.:]|^localhost$", service.host or ""):
        await check_host(*_place(service))


def _place(service: Any) -> tuple[str, int]:
    return service.host.strip("[]"), service.port or (443 if service.secure else 80)


async def send(url: str, title: str, body: str) -> None:
    """One attempt. Storing and retrying are the caller's."""
    try:
        scheme, service = await asyncio.to_thread(_service, url)
    except Refusal as refusal:
        raise OutboundError("URL_INVALID", refusal.message) from None
    import apprise

    if scheme.removesuffix("s") in _SELF_HOSTED and getproxies().keys() & {"http", "https", "all"}:
        await _check_behind_proxy(service)
    title, body = " ".join(clean(title).split()), clean(body)
    if scheme.startswith(_MENTIONING):
        title, body = (_MENTION.sub("@\u200b", text) for text in (title, body))
    notifier = apprise.Apprise(service, asset=service.asset)
    with guarded_sockets() as guard:
        result = await notifier.async_notify(
            body=body.strip() or title, title=title, body_format=apprise.NotifyFormat.TEXT, timeout=SEND_SECONDS
        )
    with result:
        if not result:
            raise _failure(result, guard, str(service.service_name))


def _service(url: str) -> tuple[str, Any]:
    import apprise
    from apprise.plugins import url_to_dict

    _keep_urls_out_of_logs()
    url = url.strip()
    scheme = url.partition("://")[0].lower()
    if len(url) > MAX_URL_CHARS or len(url.splitlines()) != 1:
        raise Refusal(_("A notifier is one Apprise URL on one line, such as ntfys://ntfy.sh/my-topic."))
    # Apprise also knows the https:// webhook URLs that Slack, Discord and others hand out.
    settings = url_to_dict(url) if scheme in SCHEMES or scheme == "https" else None
    if settings is None and scheme in ("http", "https"):
        raise Refusal(_("For a webhook of your own, write json:// in place of http://, or jsons:// for https://."))
    if (scheme := settings["schema"] if settings else scheme) not in SCHEMES:
        message = _("qloop cannot notify through this kind of URL. It must start with one of these and ://: %(all)s.")
        raise Refusal(message % {"all": ", ".join(sorted(SCHEMES))})
    service = None
    if settings:
        _check_options(settings.get("qsd", {}))
        asset = apprise.AppriseAsset(http_redirects=False, allow_templates=False, pgp_autogen=False, pem_autogen=False)
        # Left alone, a message that is too long for the service would fail at every retry.
        service = apprise.Apprise.instantiate({"overflow": "split", **settings}, asset=asset)
    if service is None:
        message = _("This %(scheme)s:// URL lacks a part, or has a malformed one. Compare it with Apprise's manual.")
        raise Refusal(message % {"scheme": scheme})
    return scheme, service


def _check_options(options: dict[str, str]) -> None:
    for name, value in options.items():
        # The prefixes add a header, a query parameter or a payload field. An unescaped + arrives as a space.
        if name not in OPTIONS and not name.startswith(("+", " ", "-", ":")):
            shown = shorten(name, 16) if value else "…"  # a name alone may be the tail of a password
            message = _("The option “%(name)s” is not allowed in a notifier's URL. Remove it.")
            raise Refusal(message % {"name": shown})


async def _check_behind_proxy(service: Any) -> None:
    """Apprise obeys the environment's proxy, and the guard on its sockets would then see only the proxy."""
    try:
        await check_host(*_place(service))
    except AddressRefused as refusal:
        raise OutboundError("ADDRESS_REFUSED", refusal.message) from None


def _failure(result: apprise.AppriseResult, guard: Guard, service: str) -> OutboundError:
    """Of Apprise's own account only a status code is taken, since the rest can quote tokens."""
    if guard.refusal and not guard.let_through:
        return OutboundError("ADDRESS_REFUSED", guard.refusal.message)
    account = "\n".join(entry.message for entry in result.logs())
    if status := _HTTP_STATUS.search(account):
        code, message = "REJECTED", _("The %(service)s receiver answered with status %(status)s.")
    elif result.timeout_count:
        code, message = "TIMEOUT", _("The %(service)s receiver did not answer in time.")
    elif "connection error" in account.lower():
        code, message = "UNREACHABLE", _("The %(service)s receiver could not be reached, or refused the login.")
    else:
        code, message = "REJECTED", _("The %(service)s receiver did not take the message. Check the notifier's URL.")
    return OutboundError(code, message % {"service": service, "status": status and status[1]})


@cache
def _keep_urls_out_of_logs() -> None:
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.WARNING)  # a result still collects these
    logger.propagate = False
    logger.addHandler(logging.NullHandler())
    for name in ("urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(lambda _record: not is_guarded())
