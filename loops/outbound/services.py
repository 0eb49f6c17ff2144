"""Calls to an HTTP service that an owner registered: a base URL, and secret headers that never leave it."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from loops.errors import Refusal
from loops.i18n import gettext as _
from loops.outbound.addresses import parse_url
from loops.outbound.client import Fetched, fetch
from loops.outbound.errors import OutboundError
from loops.outbound.json_paths import compile_path, pick
from loops.outbound.redaction import redact_headers

MAX_BODY_CHARS = 20_000
READING = ("GET", "HEAD")
METHODS = (*READING, "POST", "PUT", "PATCH", "DELETE")

_NEXT_LINK = re.compile(r'<([^<>]+)>;\s*rel="next"')


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str
    headers: Mapping[str, str]  # `{token}` stands for the owner's access token
    description: str  # for the model

    def headers_with(self, token: str) -> dict[str, str]:
        return {name: value.replace("{token}", token.strip()) for name, value in self.headers.items()}


PRESETS = {
    "github": Preset(
        "GitHub",
        "https://api.github.com",
        {"Authorization": "Bearer {token}", "Accept": "application/vnd.github+json"},
        "GitHub's REST API. Workflow runs: /repos/OWNER/REPO/actions/runs?branch=BRANCH&per_page=5, with jmespath "
        "workflow_runs[].{id: id, name: name, status: status, conclusion: conclusion}. A run's jobs: "
        "/repos/OWNER/REPO/actions/runs/ID/jobs. Checks of a commit: /repos/OWNER/REPO/commits/REF/check-runs. "
        "Pull requests: /repos/OWNER/REPO/pulls. Issues: /repos/OWNER/REPO/issues.",
    ),
    "gitlab": Preset(
        "GitLab",
        "https://gitlab.com/api/v4",
        {"PRIVATE-TOKEN": "{token}"},
        "GitLab's REST API. PROJECT is a number, or a path with %2F for each slash (group%2Fapp). Pipelines: "
        "/projects/PROJECT/pipelines?ref=BRANCH&per_page=5, with jmespath [].{id: id, status: status}. A pipeline's "
        "jobs: /projects/PROJECT/pipelines/ID/jobs. A job's log: /projects/PROJECT/jobs/ID/trace. Merge requests: "
        "/projects/PROJECT/merge_requests?state=opened.",
    ),
}


async def call_service(
    base_url: str,
    headers: Mapping[str, str],
    method: str,
    path: str,
    *,
    query: Mapping[str, Any] | None = None,
    body: Any = None,
    jmespath: str = "",
) -> dict[str, Any]:
    """`status` and `body` for any status; where they apply, also `next_page`, `truncated`, `redirected`, `note`."""
    if method.upper() not in METHODS:
        raise OutboundError("REQUEST_INVALID", _("The method must be one of %(all)s.") % {"all": ", ".join(METHODS)})
    try:
        if jmespath:  # before the call, which may change something
            compile_path(jmespath)
        url, content = _address(base_url, path, query or {}), _encoded(body)
    except Refusal as refusal:
        raise OutboundError("REQUEST_INVALID", refusal.message) from None
    sent = dict(headers)
    if content is not None and "content-type" not in map(str.lower, sent):
        sent["Content-Type"] = "application/json" if _is_json(content) else "text/plain; charset=utf-8"
    fetched = await fetch(url, method=method, headers=sent, body=content, stay_under=base_url)
    result = await asyncio.to_thread(_result, fetched, headers, jmespath)
    if method.upper() not in READING and (reached := parse_url(fetched.url).path) != parse_url(url).path:
        result["redirected"] = f"This answer came from {reached}. Check that the change was made."
    return result


def _address(base_url: str, path: str, query: Mapping[str, Any]) -> str:
    """`path` may be a whole URL, as APIs give for the next page. `fetch` refuses it unless it is under the base."""
    base, path = parse_url(base_url), path.strip()
    if not path.lower().startswith(("http://", "https://")):
        root = str(base.with_query(None)).rstrip("/")
        path = root + path if path[:1] in ("", "?") else f"{root}/{path.lstrip('/')}"
    pairs = [
        (name, each if isinstance(each, str) else _json(each).decode())
        for name, value in query.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
    url = parse_url(path).extend_query(pairs)
    return str(url.update_query(base.query) if base.query else url)


def _encoded(body: Any) -> bytes | None:
    if body is None:
        return None
    return body.encode(errors="replace") if isinstance(body, str) else _json(body)


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise Refusal(_("This cannot be written as JSON: %(reason)s.") % {"reason": error}) from None


def _is_json(content: bytes) -> bool:
    try:
        orjson.loads(content)
    except orjson.JSONDecodeError:
        return False
    return True


def _result(fetched: Fetched, headers: Mapping[str, str], jmespath: str) -> dict[str, Any]:
    text = redact_headers(fetched.text, headers)
    result: dict[str, Any] = {"status": fetched.status, "body": text}
    try:
        value = result["body"] = orjson.loads(text)
        if jmespath and fetched.status < 400:  # an error's body has another shape, and explains the error
            value = pick(jmespath, value)
        text, result["body"] = _json(value).decode(), value
    except orjson.JSONDecodeError:
        if fetched.binary:
            result["note"] = f"The answer is a file ({fetched.content_type}), which cannot be shown."
        elif jmespath:
            result["note"] = "The answer is not complete JSON, so jmespath was not applied."
    except Refusal as refusal:  # the call itself was made, and must not look as if it failed
        result["note"] = f"{refusal.message} The body is shown unfiltered."
    if fetched.truncated or len(text) > MAX_BODY_CHARS:
        half = MAX_BODY_CHARS // 2  # a log's verdict is at its end
        result.update(body=f"{text[:half]}\n[…]\n{text[half:][-half:]}", truncated=True)
        result.setdefault("note", "The body was cut. Narrow it with jmespath, or ask for fewer items.")
    if link := _NEXT_LINK.search(fetched.headers.get("link", "")):
        result["next_page"] = redact_headers(link[1], headers)
    return result
