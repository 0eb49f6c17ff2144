"""Sentences that are stored once and read in several languages.

A wording is JSON: a message id and its values, which may be wordings themselves. The API, the agent and
notifications get the English; pages get the reader's language.
"""

from typing import Any

from django.utils import translation

from loops.llm.faults import describe

Wording = dict[str, Any]


def worded(template: str, **values: Any) -> Wording:
    """Mark the template with `gettext_noop`."""
    return {"template": template, "values": values}


def worded_fault(name: str, words: str) -> Wording:
    return {"fault": name, "words": words}


def translated(wording: Wording) -> str:
    if "fault" in wording:
        return describe(wording["fault"], wording["words"])
    values = {name: translated(each) if isinstance(each, dict) else each for name, each in wording["values"].items()}
    return translation.gettext(wording["template"]) % values


def english(wording: Wording) -> str:
    with translation.override(None):
        return translated(wording)
