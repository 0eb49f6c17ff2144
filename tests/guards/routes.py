"""Every route of the product, as an address that names real things."""

import re

from django.urls import get_resolver

PARAMETER = re.compile(r"<\w+:(\w+)>")
POSITIONS = {"floor": 0, "number": 1, "based_on": 1, "name": "Assistant", "tab": "edit", "secret": "not-the-secret"}


def templates(patterns=None, before="/"):
    """Such as /chats/<int:chat_id>, in order and once each."""
    found = []
    for each in get_resolver().url_patterns if patterns is None else patterns:
        path = before + str(each.pattern)
        found += templates(each.url_patterns, path) if hasattr(each, "url_patterns") else [path]
    return list(dict.fromkeys(found))


def subjects(template):
    """The word before each id."""
    return [word for word, name in re.findall(rf"([\w-]+)/{PARAMETER.pattern}", template) if name not in POSITIONS]


def address(template, ids):
    known = iter([ids[word] for word in subjects(template)])
    return PARAMETER.sub(lambda match: str(POSITIONS[match[1]] if match[1] in POSITIONS else next(known)), template)


def least_body(schema, document, url):
    """What passes validation with only the required fields, so that a request gets as far as the access check."""
    if "$ref" in schema:
        return least_body(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], document, url)
    if choices := schema.get("anyOf") or schema.get("allOf"):
        return least_body(choices[0], document, url)
    if schema.get("type") == "object":
        fields = {name: schema["properties"][name] for name in schema.get("required", ())}
        return {name: url if name.endswith("url") else least_body(each, document, url) for name, each in fields.items()}
    return (
        schema["enum"][0] if "enum" in schema else {"string": "a", "array": [], "boolean": True}.get(schema["type"], 1)
    )
