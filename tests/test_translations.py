import re
import shutil
import subprocess
import sys
from pathlib import Path

import polib
import pytest
from django.conf import settings
from django.utils.translation import to_locale

ROOT = Path(__file__).parents[1]
LOCALES = [to_locale(code) for code, _name in settings.LANGUAGES if code != "en"]


def catalogue(locale, root=ROOT):
    return root / "qloop_site" / "locale" / locale / "LC_MESSAGES" / "django.po"


def translations(entries):
    return {(each.msgctxt, each.msgid): each.msgstr or each.msgstr_plural.get(0) for each in entries}


def marks(text):
    return set(re.findall(r"%\(\w+\)|</?\w+>", text))


def test_the_catalogues_have_exactly_the_sentences_of_the_source(tmp_path):
    if not shutil.which("xgettext"):
        pytest.skip("xgettext is not on PATH (apt install gettext).")
    for folder in ("loops", "studio", "qloop_site", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(
        [sys.executable, shutil.copy(ROOT / "manage.py", tmp_path), "makemessages", "-l", "ja"],
        cwd=tmp_path,
        check=True,
    )
    sentences = translations(polib.pofile(catalogue("ja", tmp_path))).keys()
    for locale in LOCALES:
        assert translations(polib.pofile(catalogue(locale))).keys() ^ sentences == set(), "See docs/development.md"


@pytest.mark.parametrize("locale", LOCALES)
def test_every_sentence_is_translated_with_its_placeholders_and_compiled(locale):
    entries = polib.pofile(catalogue(locale))
    assert [each.msgid for each in entries if not each.translated()] == []
    written = translations(entries)
    for each in entries:
        assert marks(written[each.msgctxt, each.msgid]) == marks(each.msgid_plural or each.msgid), each.msgid
    assert translations(polib.mofile(catalogue(locale).with_suffix(".mo"))) == written


@pytest.mark.parametrize("language", ["ja", "zh-TW", "zh-CN"])
def test_a_page_follows_the_browser_and_the_api_stays_english(api, pages, language):
    chat = api.chat()
    api.turn(chat.loop("1h look --max-turns 1"))
    accepts = {"Accept-Language": language}
    stop_message = api.ok("GET", f"{chat.path}/messages", headers=accepts).json()["items"][-1]["text"]
    assert stop_message.startswith("Scheduled task")
    assert stop_message in pages(api).get(chat.path).text
    assert "Scheduled task" not in pages(api).get(chat.path, headers=accepts).text
