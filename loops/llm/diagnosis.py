"""Names the fault in whatever a provider answers in place of a stream."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

import orjson

from loops.llm.types import Fault
from loops.text import clean, shorten

Outlook = Literal["passing", "account", "lasting"]

_SPENT = re.compile("insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_hard_limit|arrearage")
_BAD_KEY = re.compile("invalid_api_key|authentication_error|api[ _]key[ _](not valid|invalid|expired)|valid api key")
_OVERFLOW = re.compile(
    "context_length_exceeded|exceed_context_size|maximum context length|prompt is too long|maximum number of tokens"
    "|available context size|reduce the length|range of input length|exceeds the context window"
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such|not a valid) model|\bmodels?\b.{0,120}(not found|not exist)"
)
_NO_TOOLS = re.compile("enable-auto-tool-choice|not support tool|support tool use|--jinja")
_STATUS_OF_CODE = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "invalid_request_error": 400}


class Refused(Fault):
    """A fault that the provider reported, with the details that decide how to go on."""

    status = 0
    code = ""
    param = ""
    retry_after: float | None = None


def of_answer(status: int, content: bytes, headers: Mapping[str, str]) -> Fault:
    """The fault in a whole HTTP answer that is not an event stream."""
    if 300 <= status < 400:
        target = headers.get("location", "").partition("?")[0]
        return Fault("redirected", f"HTTP {status} to {target}", "lasting")
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError:
        body = content[:4000].decode(errors="replace").strip()
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, str) and body.startswith("<"):
        title = re.search("<title>([^<]*)", body, re.IGNORECASE)
        body = f"HTTP {status}, a web page" + (f": {title[1].strip()}" if title else "")
        if status < 300 or status in (404, 405, 501):
            return Fault("not_an_api", body, "lasting")
    if status >= 300:
        return of_error(body, status, _retry_after(headers))
    if isinstance(body, dict) and body.get("error"):
        return of_error(body)
    if isinstance(body, dict) and "choices" in body:
        return Fault("not_streamed", "A whole answer came back to a request for a stream.", "lasting")
    return Fault("not_an_api", f"HTTP {status}: {_text(body)}", "lasting")


def of_error(body: Any, status: int = 0, retry_after: float | None = None) -> Refused:
    """The fault in an error object. One that arrives inside a 200 has no status but the one it names."""
    error = body.get("error") or body if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    words = _text(fields.get("message") or fields.get("detail") or error) or f"HTTP {status}"
    if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):
        words += f": {_text(metadata['raw'])}"  # a router's message says little without its upstream's
    code, kind = str(fields.get("code") or ""), str(fields.get("type") or "")
    if not status:
        named = re.fullmatch("[45][0-9][0-9]", code)
        status = int(code) if named else _STATUS_OF_CODE.get(code) or _STATUS_OF_CODE.get(kind, 500)
    name, outlook = _name(status, f"{code} {kind}".lower(), words[:4000].lower(), retry_after is not None)
    fault = Refused(name, words, outlook)
    fault.status, fault.retry_after = status, retry_after
    fault.code, fault.param = code, str(fields.get("param") or "")
    return fault


def without_key(fault: Fault, key: str) -> Fault:
    """Makes the fault's words fit to store and show."""
    words = fault.words
    if key := key.strip():
        # A short placeholder such as "x" is hidden only where it stands alone.
        words = re.sub(re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", words)
    fault.words = shorten(clean(" ".join(words[:4000].split())), 600)
    fault.args = (f"{fault.name}: {fault.words}",)
    return fault


def _name(status: int, codes: str, words: str, may_wait: bool) -> tuple[str, Outlook]:
    said = f"{codes} {words}"
    # Per-minute limits also speak of quota, so only a code or a status means that the money is gone.
    if _SPENT.search(codes) or (status == 402 and not may_wait):
        return "no_quota", "account"
    if status in (402, 429):
        return "rate_limited", "passing"
    if status == 401 or (status < 500 and _BAD_KEY.search(said)) or "invalid_api_key" in codes:
        return "bad_key", "account"
    if status == 413 or _OVERFLOW.search(said):
        return "context_overflow", "lasting"
    if "tool_use_failed" in codes:
        return "malformed_call", "passing"
    if _NO_TOOLS.search(words):
        return "tools_unsupported", "lasting"
    if "model_not_found" in codes or (status < 500 and _NO_MODEL.search(said)):
        return "unknown_model", "lasting"
    if status == 403:
        return "access_denied", "account"
    if status in (404, 405, 501):
        return "wrong_address", "lasting"
    if status in (503, 529):
        return "overloaded", "passing"
    if status >= 500 or status in (408, 409, 425):
        return "server_error", "passing"
    if "content_filter" in codes or "content_policy" in codes:
        return "content_filter", "lasting"
    return "bad_request", "lasting"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else str(value or "")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value := headers.get(header, "").strip()):
            return float(value) * unit
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date and date[0] < 10_000 else None
