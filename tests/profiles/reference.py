"""The generated tables of docs/profiles.md. `python -m tests.profiles.reference` rewrites them."""

import json
import os
import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "profiles.md"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def values(schema):
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(f"`{each}`" for each in schema["enum"])
    if "maximum" in schema:
        return f"{schema.get('minimum', 0):,} to {schema['maximum']:,}"
    return f"up to {schema['maxLength']:,} characters" if "maxLength" in schema else schema["type"]


def default(schema):
    if "default" not in schema:
        return "required"
    return "built-in text" if len(text := json.dumps(schema["default"])) > 40 else f"`{text}`"


def field_rows(model, prefix=""):
    return [
        [f"`{prefix}{name}`", default(each), values(each), f"{each['title']}. {each.get('description', '')}".strip()]
        for name, each in model.model_json_schema()["properties"].items()
        if "$ref" not in each
    ]


def tool_row(switch, declared):
    parameters = declared.signature.spec.parameters["properties"]
    arguments = (
        f"{name}={json.dumps(each['default'])}" if "default" in each else name for name, each in parameters.items()
    )
    call = f"`{switch.name}({', '.join(arguments)})`"
    return [f"`{switch.namespace}.{switch.verb}`", "on" if switch.default else "off", call, str(switch.summary)]


def fresh():
    from loops.profiles.presets import PresetFields
    from loops.profiles.settings import CapsuleInject, ProfileSettings
    from loops.tools.catalogue import built_in

    head = ["Field", "Default", "Values", "Meaning"]
    tables = {
        "fields": table(head, field_rows(ProfileSettings) + field_rows(CapsuleInject, "capsule_inject.")),
        "tools": table(["Switch", "Default", "The model calls", "Does"], [tool_row(*each) for each in built_in()]),
        "presets": table(head, field_rows(PresetFields)),
    }
    return GENERATED.sub(lambda match: match[1] + tables[match[2]] + match[3], MANUAL.read_text(encoding="utf-8"))


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    MANUAL.write_text(fresh(), encoding="utf-8")
