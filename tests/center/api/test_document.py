"""Schemathesis makes its requests from the served document, so it covers every route there."""

import httpx2
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.api import ADMIN, STATIC, bearer, serve_api

pytestmark = pytest.mark.slow

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
FOR_THE_OPERATOR = (
    "/v1/admin",
    "/v1/members",
    "/v1/invitations",
    "/v1/tickets",
    "/v1/access",
    "/v1/vaults",
)
EXAMPLES = 500
"""For each mode, shared between the routes, so that the test stays short as they grow."""


def fuzz(operation, mode, examples, url):
    token = ADMIN if operation.path.startswith(FOR_THE_OPERATOR) else STATIC

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        case.call_and_validate(base_url=url, headers=bearer(token), checks=CHECKS)

    check()


def test_no_request_gets_a_server_error_or_an_undocumented_reply(tmp_path):
    with serve_api(tmp_path) as api:
        document = httpx2.get(f"{api.url}/v1/openapi.json", trust_env=False).json()
        schema = schemathesis.openapi.from_dict(document)
        schema.validate()
        schema.config.generation.update(with_security_parameters=False)
        operations = [result.ok() for result in schema.get_all_operations()]
        assert len(operations) >= 39
        # Last, since a locked store would turn the others away unread.
        operations.sort(key=lambda operation: operation.path == "/v1/admin/lock")
        for operation in operations:
            takes_values = operation.body or operation.query
            for mode in GenerationMode if takes_values else [GenerationMode.POSITIVE]:
                share = EXAMPLES // len(operations)
                fuzz(operation, mode, share * (5 if operation.path == "/v1/rpc" else 1), api.url)
