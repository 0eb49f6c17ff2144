"""JSON within the import limits, with refusals that name the line or the field at fault."""

import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from loops.errors import Refusal, TooLarge
from loops.formats.limits import MAX_NESTING, MAX_VALUES
from loops.i18n import gettext as _
from loops.text import clean, shorten

Json = dict[str, Any]

# An escaped backslash is matched too, so that the letters after it are not taken for an escape.
_UNSTORABLE_ESCAPES = re.compile(r"\\\\|(?:\\u(?:0000|[dD][89a-fA-F][0-9a-fA-F]{2}))++")


def lines(data: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1 and decoded one at a time."""
    if sum(data.count(mark) for mark in b"{[,") > MAX_VALUES:
        raise TooLarge(_("The file holds more than %(limit)d values. Split it up.") % {"limit": MAX_VALUES})
    try:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)), 1):
            if not line.isspace():
                yield number, line
    except UnicodeError:
        raise Refusal(_("The file is not UTF-8 text. Save it as UTF-8 and import it again.")) from None


def parse(text: str, line: int = 1) -> Any:
    """The JSON value in `text`, which starts at this line of its file. Every string in it is clean."""
    if "\\u" in text:
        # The parser rejects half an emoji, which JavaScript writes whenever it cuts a string through one.
        text = _UNSTORABLE_ESCAPES.sub(lambda match: json.dumps(clean(json.loads(f'"{match[0]}"')))[1:-1], text)
    try:
        value = orjson.loads(text.rstrip())
    except orjson.JSONDecodeError as error:
        if "depth limit" in error.msg:
            raise _too_deep() from None
        place = {"line": line + error.lineno - 1, "column": error.colno, "cause": error.msg}
        raise Refusal(_("Line %(line)d is not valid JSON at column %(column)d: %(cause)s.") % place) from None
    if text.count("{") + text.count("[") > MAX_NESTING:
        _check_nesting(value)
    return value


def parse_document(data: bytes) -> Any:
    """The one JSON value that a file holds."""
    text, previous = io.StringIO(), 0
    for number, line in lines(data):
        text.write("\n" * (number - previous - 1) + line)
        previous = number
    return parse(text.getvalue())


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _depth in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise _too_deep()


def _too_deep() -> TooLarge:
    return TooLarge(_("The file's JSON is nested more than %(limit)d levels deep.") % {"limit": MAX_NESTING})


def dump(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def bad_field(path: str, value: Any) -> Refusal:
    shown = {"field": shorten(path, 120), "value": shorten(orjson.dumps(value).decode(), 60)}
    return Refusal(_("The field %(field)s cannot be %(value)s. Correct it and import the file again.") % shown)


def as_object(value: Any, path: str) -> Json:
    """A copy of an object, to take fields from. PHP and Lua tools write an empty one as `[]`."""
    if value is None or value == []:
        return {}
    if not isinstance(value, dict):
        raise bad_field(path, value)
    return dict(value)


def build[Model: BaseModel](model: type[Model], values: Json, path_of: Callable[[str], str]) -> Model:
    """A model from a file's values, null meaning the default. `path_of` gives a field's place in the file."""
    try:
        return model.model_validate({field: value for field, value in values.items() if value is not None})
    except ValidationError as error:
        field = str(error.errors()[0]["loc"][0])
        raise bad_field(path_of(field), values.get(field)) from None


def listed(names: Any) -> str:
    """Names for a warning, however many and however long the file made them."""
    return shorten(", ".join(dict.fromkeys(map(str, names))), 400)


def kept_warning(settings: list[str]) -> list[str]:
    if not settings:
        return []
    return [_("These settings are kept for export but have no effect here: %(names)s.") % {"names": listed(settings)}]
