"""Fields are declared once, as pydantic models. This turns their complaints into a refusal that names the field."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError, create_model

from loops.errors import Refusal


class FieldRefusal(Refusal):
    """`problems` holds a message for each dotted field name, which a form shows beside the field."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{field}: {problem}" if field else problem for field, problem in problems.items()))
        self.problems = dict(problems)


@contextmanager
def about(field: str) -> Iterator[None]:
    """Makes a refusal, or the complaint of one of Django's validators, name this field."""
    try:
        yield
    except Refusal as refusal:
        raise FieldRefusal({field: refusal.message}) from None
    except DjangoValidationError as fault:
        raise FieldRefusal({field: " ".join(fault.messages)}) from None


def _problem(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    sentences = {
        "missing": _("This is required."),
        "extra_forbidden": _("There is no such field."),
        "string_too_short": _("This cannot be empty."),
        "string_too_long": _("Use at most %(max_length)s characters."),
        "greater_than": _("Use a number above %(gt)s."),
        "greater_than_equal": _("Use %(ge)s or more."),
        "less_than_equal": _("Use %(le)s or less."),
        "literal_error": _("Use one of %(expected)s."),
        "enum": _("Use one of %(expected)s."),
        "int_parsing": _("Use a whole number."),
    }
    return sentences[error["type"]] % context if error["type"] in sentences else f"{error['msg']}."


def refusal_of(errors: Sequence[Mapping[str, Any]]) -> FieldRefusal:
    return FieldRefusal({".".join(map(str, error["loc"])): _problem(error) for error in errors[:10]})


def checked[M: BaseModel](model: type[M], data: Any) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as fault:
        raise refusal_of(fault.errors()) from None


def all_optional(model: type[BaseModel], name: str) -> Any:
    """The same fields and limits for a patch, in which any may be left out."""
    fields: dict[str, Any] = {key: (each.rebuild_annotation(), None) for key, each in model.model_fields.items()}
    return create_model(name, __config__=model.model_config, **fields)
