import re

from tests.manual import reference

PAGES = [*reference.DOCS.parent.glob("*.md"), *reference.DOCS.glob("*.md")]


def test_the_reference_tables_are_those_of_the_code():
    stale = [page.name for page, text in reference.fresh_pages().items() if text != page.read_text("utf-8")]
    assert stale == [], reference.__doc__


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_inside_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
