import base64
import io
import json
import zipfile

import pytest
from PIL import Image

from loops.errors import Refusal, TooLarge
from loops.formats.card import write_card_json, write_card_png
from loops.formats.limits import MAX_UNPACKED_BYTES
from loops.formats.read import read_file
from tests.formats.files import archive, card, encode, picture, read


def test_pygmalion_names_read_as_v1():
    old = read({"char_name": "Mira", "char_persona": "Calm.", "world_scenario": "Dusk.", "char_greeting": "Hi."})
    assert old == read({"name": "Mira", "description": "Calm.", "scenario": "Dusk.", "first_mes": "Hi."})


def test_data_wins_over_the_repeated_top_level():
    mira = read(card(nickname="Mi", first_mes="One, two.", alternate_greetings=["", "Three."]) | {"name": "Stale"})
    assert (mira.name, mira.macro_name, mira.greetings) == ("Mira", "Mi", ["One, two.", "Three."])


def test_unknown_fields_survive_at_every_level():
    original = card(source=["x"], extensions={"app": {"n": 1}}) | {"fav": True}
    written = json.loads(write_card_json(read(original)))
    assert written["fav"] is True
    assert written["data"].items() >= original["data"].items()


def test_the_v3_chunk_wins_in_any_case_and_the_avatar_holds_no_card():
    mira = read_file(picture(CCV3=card(name="New"), chara=card(name="Old")), "x")
    assert (mira.name, mira.avatar) == ("New", picture())


@pytest.mark.parametrize("source", [encode(card()), picture(chara=card())], ids=["no avatar", "avatar"])
def test_a_png_export_is_a_picture_with_both_chunks(source):
    mira = read_file(source, "x")
    mira.description = "改めた"
    texts = Image.open(io.BytesIO(write_card_png(mira))).text
    cards = {keyword: json.loads(base64.b64decode(text)) for keyword, text in texts.items()}
    assert {keyword: (each["spec"], each["data"]["description"]) for keyword, each in cards.items()} == {
        "chara": ("chara_card_v2", "改めた"),
        "ccv3": ("chara_card_v3", "改めた"),
    }


@pytest.mark.parametrize(("prefix", "folder"), [(b"", ""), (b"", "Mira/"), (picture("JPEG"), "")], ids=range(3))
def test_charx_gives_the_main_icon_as_a_png_and_names_what_it_leaves(prefix, folder):
    icons = [{"type": "icon", "name": name, "uri": f"embeded://{name}.webp"} for name in ("sad", "main")]
    files = {"card.json": encode(card(assets=icons)), "sad.webp": b"", "main.webp": picture("WEBP", (5, 4))}
    mira = read_file(prefix + archive({folder + name: data for name, data in files.items()}), "x")
    avatar = Image.open(io.BytesIO(mira.avatar))
    assert (avatar.format, avatar.size) == ("PNG", (5, 4))
    assert "sad.webp" in mira.warnings[0]


BAD_CARDS = {
    "holds no character card": picture(),
    "cut short": picture(chara=card())[:-20],
    "not a character card": picture(chara=[1]),
    "no card.json": archive({"other.json": b"{}"}),
    "damaged": archive({"card.json": encode(card())})[:60],
    "compression": archive({"card.json": encode(card())}, zipfile.ZIP_BZIP2),
    "data.name": encode(card(name=" ")),
    "data.description": encode(card(description={"a": 1})),
    "data.character_book.entries.0": encode(card(character_book={"entries": ["text"]})),
}


@pytest.mark.parametrize("cause", BAD_CARDS)
def test_a_bad_card_is_refused_with_its_cause(cause):
    with pytest.raises(Refusal, match=cause):
        read_file(BAD_CARDS[cause], "x")


def test_small_files_that_unpack_to_huge_ones_are_refused():
    with pytest.raises(TooLarge, match="megapixels"):
        read_file(picture(size=(8000, 6000), chara=card()), "x")
    with pytest.raises(TooLarge, match="200 MB"):
        read_file(archive({"card.json": encode(card()), "zeros": bytes(MAX_UNPACKED_BYTES)}), "x")
