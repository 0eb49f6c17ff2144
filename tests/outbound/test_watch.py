import pytest

from loops.errors import Refusal
from loops.outbound.watch import Sight, check_selector, look


async def test_only_what_a_person_sees_is_a_change(site):
    page = site.page("<footer>Build 1</footer><script>a</script><p>Open\n today</p><i style='display: none'>1</i>")
    first = await look(page.url)
    assert first == Sight("HTTP 200\nBuild 1\nOpen today")
    page.body = "<footer id=x>Build <!-- b -->1</footer>\n<script>b</script><p><b>Open</b> today</p><i hidden>2</i>"
    assert await look(page.url) == first
    page.body = page.body.replace("</footer>", "0</footer>")
    assert (await look(page.url)).state == "HTTP 200\nBuild 10\nOpen today"


async def test_json_is_compared_by_value(site):
    first = await look(site.page({"a": 1, "b": ["é"]}).url)
    assert await look(site.page('{ "b":["é"],\n"a":1}'.encode()).url) == first
    assert await look(site.page({"a": 2, "b": ["é"]}).url) != first


async def test_a_binary_file_is_compared_by_content(site):
    states = [(await look(site.page(body).url)).state for body in (b"\0\xfe", b"\0\xfe", b"\0\xfd")]
    assert states[0] == states[1] != states[2]


@pytest.mark.parametrize(
    ("body", "select", "shown"),
    [
        ({"now": 1, "b": {"price": 12}}, "b.price", "12"),
        ({"ok": False}, "ok", "false"),
        ({"jobs": [{"failed": False}]}, "jobs[?failed]", "[]"),
        ("<p>10:00 <b class=price>12</b> each</p>", "b.price", "12"),
        ("<div>a<div>b</div></div><p>c</p>", "div", "a\nb"),
        ("<pre>one\ntwo</pre>", "pre", "one\ntwo"),
    ],
)
async def test_a_selector_narrows_the_watch(site, body, select, shown):
    check_selector(select)
    assert await look(site.page(body).url, select) == Sight(f"HTTP 200\n{shown}")


@pytest.mark.parametrize(
    ("body", "select", "cause"),
    [
        ({"a": 1}, "b", "selects nothing"),
        ("<p>a</p>", "#b", "selects nothing"),
        ({"a": 1}, "#b", "not a JMESPath"),
        ({"a": 1}, "length(a)", "wrong kind"),
        ("<p>a</p>", "a[0]", "not a CSS"),
        (b"plain", "p", "neither"),
        pytest.param("<div>a" * 3000, "", "nested too deeply", id="deep"),
    ],
)
async def test_a_selector_that_cannot_work_is_a_fault(site, body, select, cause):
    assert cause in (await look(site.page(body).url, select)).fault


async def test_an_error_page_without_the_selection_is_a_state_and_no_fault(site):
    assert await look(site.page("<h1>Bad gateway</h1>", 502).url, "build.state") == Sight("HTTP 502", down=True)


async def test_every_way_of_being_down_is_the_same_state(site, dead_port):
    dead = await look(f"http://127.0.0.1:{dead_port}")
    assert dead == await look(site.page("Half", headers={"Content-Length": 99}).url)
    assert dead.state
    assert not dead.fault


@pytest.mark.parametrize("status", [401, 403])
async def test_a_login_wall_is_a_fault(site, status):
    assert str(status) in (await look(site.page(status=status).url)).fault


async def test_a_refused_address_is_a_fault(site, allow):
    allow("")
    assert "QLOOP_ALLOW_PRIVATE" in (await look(site.url)).fault


async def test_a_services_key_is_sent_but_never_shown(site):
    page = site.page({"you": "open-sesame"})
    sight = await look(page.url, headers={"X-Key": "open-sesame"}, stay_under=site.url)
    assert page.requests[0].headers["X-Key"] == "open-sesame"
    assert "[secret]" in sight.state


@pytest.mark.parametrize("select", ["", "a[", "p >", "((", "(" * 900, "a" * 2000, "|".join(["[@,@]"] * 40)])
def test_a_selector_in_neither_language_is_refused(select):
    with pytest.raises(Refusal, match="neither JMESPath"):
        check_selector(select)
