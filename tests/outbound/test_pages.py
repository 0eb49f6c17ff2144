import pytest

from loops.outbound.client import OutboundError, fetch
from loops.outbound.pages import Page, readable


async def read(page):
    return await readable(await fetch(page.url))


async def test_a_short_page_keeps_its_banner_and_loses_its_scripts(site):
    page = site.page(
        "<title> Ferry\n status </title><style>p {}</style><header><span>All <b>sailing</b></span></header>"
        "<script>track()</script><p hidden>Cancelled</p><table><tr><td>North<td>On time</table>"
    )
    assert await read(page) == Page("Ferry status", "All sailing\nNorth | On time")


async def test_a_long_article_comes_without_the_menu(site):
    story = "".join(
        f"<p>On day {day} the keeper climbed the stairs, lit the lamp and wrote it down.</p>" for day in range(90)
    )
    page = site.page(f"<html><body><nav><a href='/shop'>Gift shop</a></nav><article>{story}</article></body></html>")
    text = (await read(page)).text
    assert "On day 89" in text
    assert "Gift shop" not in text


async def test_json_and_plain_text_stay_as_they_are(site):
    assert (await read(site.page({"a": "<b>"}))).text == '{"a": "<b>"}'
    assert (await read(site.page("<b>\n  x", headers={"Content-Type": "text/plain"}))).text == "<b>\n  x"


@pytest.mark.parametrize("body", ["", "  ", "<!-- nothing -->", "<?xml version='1.0' encoding='latin-1'?><p></p>"])
async def test_an_empty_page_is_empty_text(site, body):
    assert await read(site.page(body)) == Page("", "")


@pytest.mark.parametrize(("body", "kind"), [(b"%PDF-1.7", "application/pdf"), (b"PK\3\4\0\0", "application/zip")])
async def test_a_binary_file_is_a_clear_error(site, body, kind):
    with pytest.raises(OutboundError, match=kind):
        await read(site.page(body, headers={"Content-Type": kind}))
