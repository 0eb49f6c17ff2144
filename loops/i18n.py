"""Translation for the packages that know no Django. The app plugs Django's catalogue in when it starts."""

from collections.abc import Callable

_translate: Callable[[str], str] = str


def gettext(message: str) -> str:
    return _translate(message)


def translate_with(function: Callable[[str], str]) -> None:
    global _translate
    _translate = function


def gettext_noop(text: str) -> str:
    """Marks a text that is translated later, where it is shown."""
    return text
