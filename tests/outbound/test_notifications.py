import io
import logging

import pytest

from loops.errors import Refusal
from loops.outbound.client import OutboundError
from loops.outbound.notifications import check_notifier_url, send

SECRET = "opensesame"


def notifier(page, scheme="json"):
    return f"{page.url.replace('http', scheme, 1)}/{SECRET}"


async def failure(url):
    with pytest.raises(OutboundError) as error:
        await send(url, "Title", "Body")
    assert SECRET not in error.value.message
    return error.value


async def test_text_arrives_as_it_was_written(site):
    inbox, text = site.page(), "<b>満杯</b> & *full* :smile: \\n {app_id} @all\nSecond line"
    await send(f" {notifier(inbox)}?+X-Key=abc\n", "Disk\r\nalert", text)
    (request,) = inbox.requests
    assert (request.body["title"], request.body["message"], request.headers["X-Key"]) == ("Disk alert", text, "abc")


async def test_text_cannot_call_a_whole_channel_and_a_long_one_is_split(site):
    inbox = site.page(name="hooks")
    await send(f"mmost://127.0.0.1:{site.port}/{SECRET}", "", "@channel ask ops@example.org " + "word " * 1000)
    first, _second = (request.body["text"] for request in inbox.requests)
    assert "@channel" not in first
    assert "ops@example.org" in first


async def test_a_failure_names_its_cause_and_no_log_holds_the_url(site, dead_port, caplog, monkeypatch):
    log = io.StringIO()
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    assert "500" in (await failure(notifier(site.page(SECRET, 500)))).message
    assert (await failure(f"json://me:{SECRET}@127.0.0.1:{dead_port}/{SECRET}")).code == "UNREACHABLE"
    assert SECRET not in log.getvalue()
    assert "Failed to send" not in log.getvalue()


@pytest.mark.parametrize(
    "url",
    ["json://127.0.0.1:{}/x", "json://0x7f000001:{}/x", "mailto://127.0.0.1:{}?from=a@example.org&to=b@example.org"],
)
async def test_an_unlisted_address_is_refused(site, allow, url):
    allow("")
    assert "QLOOP_ALLOW_PRIVATE" in (await failure(url.format(site.port))).message
    assert site.requests == []


async def test_a_listed_name_is_let_through(site, allow):
    allow("0x7f000001")
    await send(notifier(site.page()).replace("127.0.0.1", "0x7f000001"), "Title", "Body")
    assert len(site.requests) == 1


async def test_a_listed_proxy_does_not_open_unlisted_addresses(site, other_site, allow, monkeypatch):
    allow(f"127.0.0.1:{other_site.port}")
    monkeypatch.setenv("http_proxy", other_site.url)
    assert (await failure(notifier(site.page()))).code == "ADDRESS_REFUSED"
    assert site.requests == other_site.requests == []


async def test_a_redirect_is_not_followed(site, other_site):
    assert "307" in (await failure(notifier(site.page(status=307, headers={"Location": other_site.url})))).message
    assert other_site.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "ntfys://ntfy.example/alerts?priority=high",
        "tgram://123456789:abcdefg_hijklmnop/42",
        "mailtos://me:pw@example.org?smtp=mail.example.org&to=a@example.org,b@example.org",
        "https://hooks.slack.com/services/T000/B000/XXXX",
        f"https://discord.com/api/webhooks/{'1' * 18}/{'a' * 64}",
    ],
)
def test_common_urls_are_accepted(url):
    assert check_notifier_url(url) is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "one line"),
        ("json://a.example\nsyslog://", "one line"),
        ("syslog://", "cannot notify"),
        ("macosx://", "cannot notify"),
        (SECRET, "cannot notify"),
        (f"https://hooks.example/{SECRET}", "jsons://"),
        (f"tgram://{SECRET}", "lacks a part"),
        (f"discord://1234/{SECRET}?template=card.json", "template"),
        (f"discord://1234/{SECRET}?tts=no;%54emplate=card.json", "not allowed"),
        (f"discord://1234/{SECRET}?%54emplate=card.json", "template"),
        (f"https://discord.com/api/webhooks/1234/{SECRET}?template=card.json", "template"),
        (f"mailto://me:{SECRET}@example.org?pgpprv=key.asc", "pgpprv"),
        (f"json://a.example/{SECRET}?redirect=yes", "redirect"),
    ],
)
def test_urls_that_touch_this_machine_or_cannot_work_are_refused(url, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        check_notifier_url(url)
    assert SECRET not in refusal.value.message
