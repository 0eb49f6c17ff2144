import random
from datetime import UTC, datetime

import pytest
from django import forms
from django.template import engines
from django.template.loader import render_to_string
from django.utils import timezone
from django_cotton.compiler_regex import CottonCompiler
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

MARKUP = '"><b>{{ 6|add:1 }} & more</b>'


def render(source, **context):
    template = engines["django"].from_string(CottonCompiler().process(source))
    return html.fragment_fromstring(template.render(context), create_parent="div")


def changes(before, after):
    return [(part.tag, part.text) for part in render("{% word_diff a b %}", a=before, b=after).cssselect("ins, del")]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("credits", 3_200_000, "3.2"),
        ("credits", 0, "0"),
        ("credits", None, "–"),
        ("tokens", 9_999, "9,999"),
        ("tokens", 18_234, "18.2k"),
        ("tokens", 999_999, "1M"),
        ("duration", 0, "0 ms"),
        ("duration", 999.7, "1 s"),
        ("duration", 1_830, "1.8 s"),
        ("duration", 59_990, "1 min 0 s"),
        ("duration", 3_720_000, "1 h 2 min"),
    ],
)
def test_figures_are_short(name, value, shown):
    assert render("{{ value|" + name + " }}", value=value).text == shown


def test_a_time_is_in_the_active_zone():
    with timezone.override("Asia/Tokyo"):
        (time,) = render("{% when at %}", at=datetime(2026, 3, 1, 20, 30, tzinfo=UTC))
    assert (time.text, time.get("datetime")) == ("2026-03-02 05:30", "2026-03-02T05:30:00+09:00")


def test_markdown_shows_html_as_text():
    page = render("{{ text|markdown }}", text="**bold** <script>go()</script>")
    assert [element.tag for element in page.iterdescendants()] == ["p", "strong"]
    assert "<script>go()</script>" in page.text_content()


def test_markdown_links_to_an_image_instead_of_loading_it():
    page = render("{{ text|markdown }}", text="![a cat](https://example.com/cat.png)")
    (link,) = page.cssselect("a, img")
    assert (link.tag, link.text, link.get("href")) == ("a", "a cat", "https://example.com/cat.png")
    assert "noreferrer" in link.get("rel")


@pytest.mark.parametrize("url", ["javascript:go()", "data:image/png;base64,AA", "file:///notes"])
def test_markdown_drops_links_that_are_not_web_or_mail(url):
    assert not render("{{ text|markdown }}", text=f"[a]({url}) ![b]({url})").cssselect("[href], [src]")


def test_markdown_aligns_cells_without_a_style_attribute():
    (cell,) = render("{{ text|markdown }}", text="| n |\n|--:|\n| 1 |").cssselect("td")
    assert dict(cell.attrib) == {"align": "right"}


def test_a_diff_marks_whole_words_and_joins_neighbours():
    assert changes("Stop after five long rounds.", "Stop after two short rounds.") == [
        ("del", "five long"),
        ("ins", "two short"),
    ]


def test_a_diff_marks_chinese_by_character():
    assert changes("请检查页面", "请仔细检查页面") == [("ins", "仔细")]


def test_a_diff_of_long_texts_finds_just_the_edits():
    words = random.Random(1).choices([f"w{number}" for number in range(50)], k=20_000)
    edited = [*words[:500], *["new"] * 300, *words[500:15_000], "other", *words[15_001:]]
    found = [(tag, text.split()) for tag, text in changes(" ".join(words), " ".join(edited))]
    assert found == [("ins", ["new"] * 300), ("del", [words[15_000]]), ("ins", ["other"])]


texts = st.lists(st.sampled_from(["a", "bc", " ", " ", "\n", "猫", "<i>", "&", "x y z w "]), max_size=150).map("".join)


@given(texts, texts)
def test_a_diff_holds_both_texts_exactly(before, after):
    diff = render("{% word_diff a b %}", a=before, b=after)
    assert "".join(diff.xpath(".//text()[not(parent::ins)]")) == before
    assert "".join(diff.xpath(".//text()[not(parent::del)]")) == after


def test_a_chart_stacks_its_series_and_lists_the_values():
    series = {"small": [1_000_000, 0], "large": [3_000_000, 500_000]}
    chart = render('{% bar_chart days series "Cost" unit="credits" %}', days=["Mon", "Tue"], series=series)
    assert [(bar.get("y"), bar.get("height")) for bar in chart.cssselect("rect")] == [
        ("120.0", "40.0"),
        ("0.0", "120.0"),
        ("140.0", "20.0"),
    ]
    assert [cell.text for cell in chart.cssselect("tbody td")] == ["1", "3", "0", "0.5"]


def test_a_chart_sums_the_series_it_has_no_colour_for():
    chart = render('{% bar_chart "a" series "Runs" %}', series={f"s{count}": [count] for count in range(1, 11)})
    assert chart.cssselect(".legend li")[-1].text == "Others"
    assert chart.cssselect("tbody td")[-1].text == "6"


def test_a_chart_of_nothing_has_no_bars():
    assert not render('{% bar_chart days series "Runs" %}', days=[], series={}).cssselect("rect")


@pytest.mark.parametrize(("used", "tone", "share"), [(1, "accent", 0.1), (8, "warning", 0.8), (12, "error", 1)])
def test_a_usage_bar_warns_near_its_cap(used, tone, share):
    (bar,) = render('{% usage_bar used 10 "turns" %}', used=used)
    assert tone in bar.classes
    assert float(bar.find("progress").get("value")) == share


def test_a_status_has_a_word_and_an_icon():
    (badge,) = render('{% badge "budget_exhausted" %}')
    assert (badge.text_content().strip(), badge[0].tag) == ("Out of budget", "svg")


@pytest.mark.parametrize(("path", "marked"), [("/runs", True), ("/runs/7", True), ("/runsheet", False)])
def test_a_link_is_current_on_its_page_and_below(rf, path, marked):
    (link,) = render('<a {% current "/runs" %}></a>', request=rf.get(path))
    assert ("aria-current" in link.attrib) == marked


@pytest.mark.parametrize(
    "source",
    [
        '<c-card :title="text" />',
        '<c-card title="{{ text }}" />',
        "<c-code>{{ text }}</c-code>",
        "{% badge 'failed' text %}",
        "{% usage_bar 1 2 text %}",
    ],
)
def test_text_stays_text_in_the_kit(source):
    assert render(source, text=MARKUP).text_content().strip() == MARKUP


def test_a_component_does_not_pick_up_the_pages_variables():
    assert render("<c-card>Body</c-card>", title="Page", actions="Save").text_content().strip() == "Body"


def test_a_field_points_at_its_help_and_its_error():
    class Caps(forms.Form):
        turns = forms.IntegerField(help_text="Empty means no cap.")

    page = render("{{ form }}", form=Caps({"turns": "many"}))
    (field,) = page.cssselect("input")
    notes = [page.get_element_by_id(name).text_content().strip() for name in field.get("aria-describedby").split()]
    assert notes == ["Empty means no cap.", "Enter a whole number."]


@pytest.mark.parametrize("name", ["403_csrf", "500"])
def test_an_error_page_needs_no_request_and_leads_home(name):
    page = html.fromstring(render_to_string(f"{name}.html"))
    assert page.cssselect("h1")[0].text
    assert page.cssselect("main a[href='/']")
