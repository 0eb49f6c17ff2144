"""CHARX: a ZIP archive that holds a card and its assets. Nothing is ever unpacked to disk."""

import io
import zipfile
import zlib

from loops.errors import Refusal, TooLarge
from loops.formats.card import Card, read_card
from loops.formats.documents import listed, parse_document
from loops.formats.limits import MAX_UNPACKED_BYTES, MB
from loops.formats.pictures import read_avatar
from loops.i18n import gettext as _
from loops.text import clean


def is_charx(data: bytes) -> bool:
    # RisuAI also writes the archive behind a JPEG preview.
    return data.startswith(b"PK\x03\x04") or (data.startswith(b"\xff\xd8") and zipfile.is_zipfile(io.BytesIO(data)))


def read_charx(data: bytes) -> Card:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _card(archive)
    except zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError:
        raise Refusal(_("The ZIP archive is cut short, damaged or locked with a password.")) from None


def _card(archive: zipfile.ZipFile) -> Card:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise TooLarge(_("The archive unpacks to more than %(limit)d MB.") % {"limit": MAX_UNPACKED_BYTES // MB})
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    # Zipping a card's folder puts everything one level down.
    cards = ["card.json"] if "card.json" in names else [name for name in names if name.endswith("/card.json")]
    if len(cards) != 1:
        raise Refusal(_("The archive is not a CHARX card, because it has no card.json at its root."))
    card = read_card(parse_document(_unpack(archive, cards[0])))

    assets = card.foreign.get("assets")
    icons = [each for each in assets if isinstance(each, dict)] if isinstance(assets, list) else []
    unused = dict.fromkeys(name for name in names if name != cards[0])
    for icon in sorted(icons, key=lambda each: each.get("name") != "main"):
        scheme, _slashes, path = str(icon.get("uri")).partition("://")
        path = cards[0].removesuffix("card.json") + path
        if icon.get("type") == "icon" and scheme in ("embeded", "embedded") and path in unused:
            card.avatar = read_avatar(_unpack(archive, path))
            icon |= {"uri": "ccdefault:", "ext": "png"}  # in an export, the card's own picture
            del unused[path]
            break
    if unused:
        text = _("Only the card and its avatar are imported. These files were left out: %(names)s.")
        card.warnings.append(text % {"names": clean(listed(unused))})
    return card


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # Only these methods, read with a size, stop at the size that the archive declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal(_("The archive uses an unusual compression method. Zip it again with Deflate."))
    with archive.open(member) as file:
        return file.read(member.file_size)
