"""A card's picture, and the PNG chunks that carry the card inside it."""

import base64
import io
import struct
import warnings
import zlib
from collections.abc import Iterator

from loops.errors import Refusal, TooLarge
from loops.formats.limits import MAX_PIXELS, MAX_PNG_CHUNKS
from loops.i18n import gettext as _

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CARD_KEYWORDS = (b"ccv3", b"chara")  # the first wins
_FRAME = 12  # a chunk's length, type and checksum


def _chunks(png: bytes) -> Iterator[bytes]:
    start = len(PNG_SIGNATURE)
    for _count in range(MAX_PNG_CHUNKS):
        end = start + _FRAME + int.from_bytes(png[start : start + 4])
        chunk = png[start:end]
        if end > len(png) or zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            raise Refusal(_("The PNG file is cut short or damaged at byte %(byte)d.") % {"byte": start})
        yield chunk
        if chunk[4:8] == b"IEND":
            return
        start = end
    raise TooLarge(_("The PNG file has more than %(limit)d chunks.") % {"limit": MAX_PNG_CHUNKS})


def split_png(png: bytes) -> tuple[bytes | None, bytes]:
    """The card's JSON, if there is one, and the picture without it."""
    cards, picture = {}, [PNG_SIGNATURE]
    for chunk in _chunks(png):
        keyword, _zero, text = chunk[8:-4].partition(b"\0") if chunk[4:8] == b"tEXt" else (b"", b"", b"")
        if keyword.lower() in _CARD_KEYWORDS:
            cards[keyword.lower()] = text
        else:
            picture.append(chunk)
    encoded = next((cards[keyword] for keyword in _CARD_KEYWORDS if keyword in cards), None)
    try:
        return None if encoded is None else base64.b64decode(encoded + b"=="), b"".join(picture)
    except ValueError:
        raise Refusal(_("The card inside the PNG file is not valid base64.")) from None


def join_png(picture: bytes, cards: dict[bytes, bytes]) -> bytes:
    """The picture with a text chunk for each keyword, just before its end."""
    bare = split_png(picture)[1]
    bodies = [b"tEXt" + keyword + b"\0" + base64.b64encode(card) for keyword, card in cards.items()]
    chunks = [struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies]
    return b"".join([bare[:-_FRAME], *chunks, bare[-_FRAME:]])


def read_avatar(data: bytes) -> bytes:
    """A PNG, JPEG, WebP, GIF or AVIF picture as a PNG that is known to decode and holds no card."""
    from PIL import Image, ImageOps

    too_large = TooLarge(_("The picture has more than %(limit)d megapixels.") % {"limit": MAX_PIXELS // 1_000_000})
    if is_png := data.startswith(PNG_SIGNATURE):
        data = split_png(data)[1]
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF", "AVIF"))
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        image.load()
        if is_png:
            return data
        converted = io.BytesIO()
        upright = ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")
        upright.thumbnail((2048, 2048))  # a photo as a full-size PNG could pass the import limit
        upright.save(converted, "PNG")
    except Image.DecompressionBombError:
        raise too_large from None
    except OSError, ValueError, SyntaxError, RuntimeError:
        raise Refusal(_("The picture cannot be read. Use a PNG, JPEG, WebP, GIF or AVIF file.")) from None
    return converted.getvalue()


def thumbnail(png: bytes) -> bytes:
    """A small WebP of a checked avatar. Only pixels carry over, so nothing else in the file reaches a browser."""
    from PIL import Image

    image = Image.open(io.BytesIO(png), formats=("PNG",)).convert("RGBA")
    image.thumbnail((400, 600))
    image.info.clear()
    webp = io.BytesIO()
    image.save(webp, "WEBP", quality=85)
    return webp.getvalue()


def plain_avatar(name: str) -> bytes:
    """A silhouette, in a colour that follows from the name."""
    from PIL import Image, ImageDraw

    hue = zlib.crc32(name.encode()) % 360
    image = Image.new("RGB", (400, 600), f"hsl({hue}, 35%, 40%)")
    draw = ImageDraw.Draw(image)
    for box in ((120, 140, 280, 300), (50, 330, 350, 750)):
        draw.ellipse(box, fill=f"hsl({hue}, 35%, 80%)")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()
