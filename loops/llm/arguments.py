"""Reads a call's arguments, and calls that a model wrote as text. Repairs only what can mean one thing."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

import orjson

from loops.llm.types import ToolSpec
from loops.text import clean_json

_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_CALL_OPENING = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_XML_FUNCTION = re.compile(r"<function=([\w.-]+)>(.*)</function>", re.DOTALL)
_MOST_LITERAL_CHARACTERS = 50_000


def read_arguments(text: str) -> dict[str, Any] | None:
    """The arguments as an object, or None when they are broken."""
    if text.strip() in ("", "null"):
        return {}
    value = _read_json(text)
    if isinstance(value, str):  # encoded twice
        value = _read_json(value)
    return value if isinstance(value, dict) else None


def calls_in_text(text: str, tools: Mapping[str, ToolSpec]) -> tuple[str, list[tuple[str, str]]]:
    """The prose that is left, and the name and JSON arguments of each written call to an offered tool."""
    prose, *blocks = _CALL_OPENING.split(text)
    if not blocks:
        whole = _written_calls(text, tools) if text.startswith(("{", "[", "```", "<function=")) else []
        return ("" if whole else text), whole
    calls = []
    for block in blocks:
        written, _, after = block.partition("</tool_call>")
        if not (found := _written_calls(written.strip(), tools)):
            return text, []
        calls += found
        prose += after
    return prose.strip(), calls


def before_written_call(text: str) -> str:
    return _CALL_OPENING.split(text, maxsplit=1)[0]


def _written_calls(text: str, tools: Mapping[str, ToolSpec]) -> list[tuple[str, str]]:
    value = _xml_call(text, tools) or _read_json(text)
    calls = []
    for each in value if isinstance(value, list) else [value]:
        if not isinstance(each, dict) or not isinstance(name := each.get("name"), str) or name not in tools:
            return []
        if each.keys() - {"name", "arguments", "parameters", "id", "type"}:
            return []
        arguments = each.get("arguments", each.get("parameters"))
        calls.append((name, arguments if isinstance(arguments, str) else json.dumps(arguments)))
    return calls


def _xml_call(text: str, tools: Mapping[str, ToolSpec]) -> dict[str, Any] | None:
    match = _XML_FUNCTION.fullmatch(text)
    if not match or match[1] not in tools:
        return None
    name, inside = match.groups()
    if "<parameter=" not in inside:
        return {"name": name, "arguments": inside}
    schemas = tools[name].parameters.get("properties", {})
    arguments = {}
    for parameter in inside.split("<parameter=")[1:]:
        key, _, rest = parameter.partition(">")
        written = rest.partition("</parameter>")[0].strip("\n")
        value = None if schemas.get(key, {}).get("type") == "string" else _read_json(written)
        arguments[key] = written if value is None else value
    return {"name": name, "arguments": arguments}


def _read_json(text: str) -> Any:
    try:
        try:
            value = orjson.loads(text)
        except orjson.JSONDecodeError:
            value = _read_leniently(text.strip())
        # The round trip refuses what could not be sent back: deep nesting, huge numbers, sets.
        return orjson.loads(orjson.dumps(clean_json(value)))
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return None


def _read_leniently(text: str) -> Any:
    """Allows a code fence, raw line breaks, trailing commas and Python's notation, but never a missing end."""
    if text.startswith("```") and text.endswith("```"):
        text = text[3:-3].removeprefix("json").strip()
    try:
        return json.loads(_STRING_OR_LAST_COMMA.sub(r"\1", text), strict=False)
    except ValueError:
        if len(text) > _MOST_LITERAL_CHARACTERS or not text.startswith("{"):
            raise
        return ast.literal_eval(text)
