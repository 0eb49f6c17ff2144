"""Small files in each format, built by the tests themselves."""

import base64
import io
import json
import zipfile

from PIL import Image, PngImagePlugin

from loops.formats.read import read_file


def encode(value):
    return json.dumps(value, ensure_ascii=False).encode()


def read(value):
    return read_file(encode(value), "upload.json")


def jsonl(*records):
    return b"\n".join(map(encode, records))


def card(**data):
    return {"spec": "chara_card_v2", "spec_version": "2.0", "data": {"name": "Mira", **data}}


def picture(kind="PNG", size=(3, 2), **chunks):
    info = PngImagePlugin.PngInfo()
    for keyword, value in chunks.items():
        info.add_text(keyword, base64.b64encode(encode(value)).decode())
    file = io.BytesIO()
    Image.new("1" if size[0] > 100 else "RGB", size).save(file, kind, pnginfo=info)
    return file.getvalue()


def archive(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return file.getvalue()
