"""JMESPath, as watches and service calls use it."""

from math import prod
from typing import Any

from loops.errors import Refusal
from loops.i18n import gettext as _

MAX_EXPRESSION_CHARS = 1000
# Each `[a, a]` doubles a result, so a short chain of them could fill the memory.
MAX_COPIES = 1000


def compile_path(expression: str) -> Any:
    import jmespath

    if len(expression) > MAX_EXPRESSION_CHARS:
        raise Refusal(_("An expression can be %(limit)d characters long at most.") % {"limit": MAX_EXPRESSION_CHARS})
    try:
        compiled = jmespath.compile(expression)
        copies = _copies(compiled.parsed)
    except ValueError, RecursionError:
        raise Refusal(_("“%(expression)s” is not a JMESPath expression.") % {"expression": expression}) from None
    if copies > MAX_COPIES:
        raise Refusal(_("The JMESPath expression builds too many lists and objects. Select fewer fields."))
    return compiled


def pick(expression: str, value: Any) -> Any:
    compiled = compile_path(expression)
    try:
        return compiled.search(value)
    except ValueError, TypeError, OverflowError, RecursionError:  # the library's text would quote the whole value
        message = _("“%(expression)s” does not fit this JSON: a function is unknown, or got the wrong kind of value.")
        raise Refusal(message % {"expression": expression}) from None


def _copies(node: dict[str, Any]) -> int:
    """At most how many times the result can hold its input."""
    counts = [_copies(child) for child in node["children"] if isinstance(child, dict)]
    return sum(counts) if node["type"] in ("multi_select_list", "multi_select_dict") else prod(counts)
