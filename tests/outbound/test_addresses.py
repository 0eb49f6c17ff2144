from ipaddress import IPv6Address

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.outbound.addresses import (
    AddressRefused,
    check_address,
    check_url,
    guarded_connector,
    is_public,
    refusal_behind,
)

NOT_PUBLIC = [
    *("0.0.0.0", "10.1.2.3", "100.64.0.1", "127.8.8.8", "169.254.1.1", "172.31.0.1", "192.0.0.200", "192.168.1.1"),
    *("198.18.0.1", "203.0.113.5", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fc00::1", "fe80::1%eth0"),
    *("fec0::1", "ff0e::1", "::10.0.0.1", "::ffff:0:a00:1", "64:ff9b:1::1", "2001::1", "2001:db8::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_reserved_ranges_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1"])
def test_internet_addresses_are_public(address):
    assert is_public(address)


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(address):
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80)
    for form in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert is_public(form) == is_public(str(address))


@pytest.mark.parametrize(
    "setting", ["wiki.lan", "WIKI.lan.:8080", "10.0.0.5", "10.0.0.5:8080", "10.0.0.1/24", "http://x/y, ,a:b, wiki.lan"]
)
def test_an_entry_lets_its_host_through(allow, setting):
    allow(setting)
    check_address("wiki.lan", "10.0.0.5", 8080)
    with pytest.raises(AddressRefused):
        check_address("mail.lan", "10.0.1.5", 8080)


@pytest.mark.parametrize("setting", ["", "lan", "wiki.lan:80", "10.0.0.5:80", "10.0.1.0/24", "wiki.lan/x", "::/0"])
def test_a_near_miss_lets_nothing_through(allow, setting):
    allow(setting)
    with pytest.raises(AddressRefused, match=r"wiki\.lan:8080 to QLOOP_ALLOW_PRIVATE"):
        check_address("wiki.lan", "10.0.0.5", 8080)


@pytest.mark.parametrize("setting", ["fd00::5", "[fd00::5]:8080", "fd00::/8"])
def test_ipv6_entries_are_understood(allow, setting):
    allow(setting)
    check_address("wiki.lan", "fd00::5", 8080)
    with pytest.raises(AddressRefused):
        check_address("wiki.lan", "fc00::5", 8080)


async def test_a_form_is_refused_early_without_a_request(site, allow):
    await check_url(site.url)
    allow("")
    with pytest.raises(Refusal, match="QLOOP_ALLOW_PRIVATE"):
        await check_url(site.url)
    assert site.requests == []


@pytest.mark.parametrize("url", ["", "status page", "ftp://127.0.0.1/x", "http://", "http://me:hunter2@127.0.0.1:1e9"])
async def test_what_is_no_web_address_is_refused_without_quoting_a_password(url):
    with pytest.raises(Refusal, match="not a web address") as refusal:
        await check_url(url)
    assert "hunter2" not in refusal.value.message


async def test_the_connector_guards_redirects_that_aiohttp_follows_itself(site, other_site, allow):
    allow(f"127.0.0.1:{site.port}")
    detour = site.page(status=302, headers={"Location": other_site.page().url})
    async with aiohttp.ClientSession(connector=guarded_connector(limit=5)) as session:
        with pytest.raises(OSError, match="QLOOP_ALLOW_PRIVATE") as error:
            await session.get(detour.url)
    assert isinstance(refusal_behind(error.value), AddressRefused)
    assert (len(detour.requests), other_site.requests) == (1, [])
