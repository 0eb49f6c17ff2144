import pytest

from loops.outbound.client import fetch


@pytest.mark.parametrize(
    ("content", "content_type"),
    [
        ("稼働中".encode("shift_jis"), "text/html; charset=Shift_JIS"),
        ('<meta charset="euc-jp">稼働中'.encode("euc_jp"), "text/html"),
        ("稼働中".encode("utf-16"), "text/plain"),
        ("稼働中".encode("utf-8-sig"), "application/json"),
        ("稼働中".encode(), "text/html; charset=nonsense"),
    ],
)
async def test_a_page_is_read_in_the_encoding_that_it_declares(site, content, content_type):
    fetched = await fetch(site.page(content, headers={"Content-Type": content_type}).url)
    assert fetched.text.rpartition(">")[2] == "稼働中"
