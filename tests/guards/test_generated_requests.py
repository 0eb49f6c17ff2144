"""Requests that schemathesis makes up from the API's schema. QLOOP_TEST_EXAMPLES sets how many for each route."""

import os
import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.core import NOT_SET

EXAMPLES = int(os.environ.get("QLOOP_TEST_EXAMPLES", "3"))


def aimed_at(url, value):
    """The value, with every address in it replaced by the stand-in's."""
    if isinstance(value, dict):
        return {
            name: url if name.endswith("url") and isinstance(each, str) else aimed_at(url, each)
            for name, each in value.items()
        }
    return [aimed_at(url, each) for each in value] if isinstance(value, list) else value


def test_no_generated_request_is_answered_with_a_server_error(api, server, web, furnish):
    """Nothing made up is contacted: addresses are replaced, the engine is off, and `furnish` puts up the fence."""
    ids = furnish(api, "ours") | {"members": api.colleague().actor.membership.pk}
    server.stop_engine()
    schema = schemathesis.openapi.from_dict(server.http.get("/api/v1/openapi.json").json())
    operations = [each.ok() for each in schema.get_all_operations()]
    operations.sort(key=lambda each: (each.method.upper() == "DELETE", -len(each.path)))  # parts before wholes
    faults, reached = {}, set()

    def send(case):
        real = {name: ids.get(word) for word, name in re.findall(r"([\w-]+)/{(\w+_id)}", case.path)}
        path = case.path.format(**{"floor": 0, "number": 1} | real).removeprefix("/api/v1")
        query = {name: each for name, each in (case.query or {}).items() if name != "wait"}
        body = None if case.body is NOT_SET else aimed_at(web.url, case.body)
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        answer = api.request(case.method, path, params={name: str(each) for name, each in query.items()}, **content)
        if answer.status_code >= 500:
            faults[case.operation.label] = (query, body)
        if answer.is_success:
            reached.add(case.operation.label)

    for operation in operations:
        cases = operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
        takes_input = operation.body or operation.query
        limits = settings(
            max_examples=EXAMPLES if takes_input else 1, phases=[Phase.generate], suppress_health_check=HealthCheck
        )
        limits(given(cases)(send))()

    assert faults == {}
    assert len(reached) > len(operations) / 2
