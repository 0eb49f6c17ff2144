"""What a tool is. A typed function's signature and docstring are its schema."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from loops.llm.types import ToolSpec

Arguments = dict[str, Any]


class Effect(StrEnum):
    READ = "read"  # changes nothing, so it may run beside others, and in a trial
    LOCAL = "local"  # changes only what the run commits when it ends
    OUTSIDE = "outside"  # acts on the world at once


class ToolError(Exception):
    """Goes back to the agent, which can act on the hint."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.code, self.message, self.hint = code, message, hint


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    effect: Effect
    run: Callable[[Arguments], Awaitable[Any]]
    approve: Callable[[Arguments], Awaitable[None]] | None = None  # waits for a person; a denial is a ToolError


class Signature:
    """A function as the model sees it: every parameter but `context`."""

    def __init__(self, function: Callable[..., Any], name: str = "") -> None:
        self.function, self.name = function, name or function.__name__

    @cached_property
    def _model(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if name != "context"
        }
        return create_model(self.name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self._model.model_json_schema()
        for each in (schema, *schema["properties"].values()):
            each.pop("title", None)
        return ToolSpec(self.name, " ".join((self.function.__doc__ or "").split()), schema)

    def check(self, arguments: Arguments) -> Arguments:
        """The arguments in their declared types. Models write null for what they mean to leave out."""
        fields = self._model.model_fields
        given = {
            key: v for key, v in arguments.items() if key in fields and (v is not None or fields[key].is_required())
        }
        try:
            return vars(self._model.model_validate(given))
        except ValidationError as fault:
            problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in fault.errors())
            hint = f"Call {self.name} again. Its arguments are: {', '.join(fields)}."
            raise ToolError("INVALID_ARGUMENTS", problems, hint) from None
