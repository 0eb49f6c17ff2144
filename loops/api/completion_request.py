"""What qloop reads of a chat completion request. Other fields are ignored, as other servers ignore them."""

from typing import Any, Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from loops.validation import FieldRefusal

MAX_MESSAGES = 20_000


class Sampling(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = Field(None, ge=-1, lt=2**31)
    min_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repetition_penalty: float | None = None
    max_tokens: int | None = Field(None, ge=1, lt=2**31)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: str | list[str] | None = None
    logit_bias: dict[str, float] | None = None
    reasoning_effort: str | None = None


class Part(BaseModel):
    type: str
    text: str = ""


class Spoken(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[Part] | str | None = None
    name: str | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(Sampling):
    model: str
    messages: list[Spoken] = Field(max_length=MAX_MESSAGES)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_completion_tokens: int | None = Field(None, ge=1, lt=2**31)
    n: int | None = None
    tools: list[Any] | None = None
    response_format: dict[str, Any] | None = None

    def require_supported(self) -> None:
        """To ignore these would be to answer another question than the one that was asked."""
        if self.tools:
            raise FieldRefusal({"tools": _("A profile calls its own tools. Turn function calling off in the client.")})
        if (self.n or 1) > 1:
            raise FieldRefusal({"n": _("A run gives one answer. Ask again for another.")})
        if (self.response_format or {}).get("type", "text") != "text":
            raise FieldRefusal({"response_format": _("A profile answers in plain text.")})

    def sampling(self) -> dict[str, Any]:
        given = self.model_dump(include=set(Sampling.model_fields))
        given["max_tokens"] = self.max_completion_tokens or self.max_tokens
        return {name: value for name, value in given.items() if value not in (None, [], {}, "")}

    def said(self) -> list[dict[str, str]]:
        said = []
        for index, each in enumerate(self.messages):
            parts = each.content if isinstance(each.content, list) else [Part(type="text", text=each.content or "")]
            if any(part.type != "text" for part in parts):
                raise FieldRefusal({f"messages.{index}.content": _("Only text can be sent, not pictures or sound.")})
            if (text := "\n".join(part.text for part in parts)).strip():
                role = "system" if each.role == "developer" else each.role
                said.append({"role": role, "speaker": each.name or "", "text": text})
        if not said:
            raise FieldRefusal({"messages": _("Send at least one message with text in it.")})
        return said
