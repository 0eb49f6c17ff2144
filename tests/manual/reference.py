"""Writes the manual's reference tables from the code: `uv run python -m tests.manual.reference`."""

import json
import os
import re
from pathlib import Path

import click
import django

DOCS = Path(__file__).parents[2] / "docs"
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


def commands(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name, terminal_width=110, max_content_width=110)
        yield f"\n### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        if isinstance(command, click.Group):
            yield from commands(command, context)


def routes(schema):
    subjects = {}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            name = re.search(r"schemas/(\w+)", json.dumps(body))
            fields = list(schema["components"]["schemas"][name[1]]["properties"]) if name else []
            fields += [f"?{each['name']}" for each in operation["parameters"] if each["in"] == "query"]
            takes = ", ".join(f"`{field}`" for field in fields if field not in ("?limit", "?offset"))
            notes = " ".join(operation.get("description", "").split())
            call = re.sub(r"\{\w+_id\}", "{id}", f"`{method.upper()} {path}`")
            subjects.setdefault(operation["tags"][-1], []).append([call, takes, notes])
    for subject, rows in subjects.items():
        yield f"\n### {subject.capitalize()}\n\n{table(['Call', 'Takes', 'Notes'], rows)}"


def blocks():
    from loops.profiles.presets import PresetFields
    from loops.profiles.settings import CapsuleInject, ProfileSettings
    from loops.scheduling.flags import FLAGS
    from loops.tools.catalogue import built_in
    from qloop_site.command import main
    from qloop_site.urls import api

    head = ["Field", "Default", "Values", "Meaning"]
    flags = [[f"`{f.name} {f.value}`", ", ".join(f"`{alias}`" for alias in f.aliases), str(f.help)] for f in FLAGS]
    return {
        "fields": table(head, field_rows(ProfileSettings) + field_rows(CapsuleInject, "capsule_inject.")),
        "tools": table(["Switch", "Default", "The model calls", "Does"], [tool_row(*each) for each in built_in()]),
        "presets": table(head, field_rows(PresetFields)),
        "flags": table(["Flag", "Also", "Effect"], flags),
        "commands": "".join(commands(main, click.Context(main, info_name="qloop"))),
        "routes": "".join(routes(api.get_openapi_schema(path_prefix=""))),
    }


def fresh_pages():
    unplaced = blocks()
    pages = {
        page: GENERATED.sub(lambda match: match[1] + unplaced.pop(match[2]) + match[3], page.read_text("utf-8"))
        for page in DOCS.glob("*.md")
    }
    assert not unplaced, f"No page shows {list(unplaced)}"
    return pages


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for page, text in fresh_pages().items():
        page.write_text(text, "utf-8")
