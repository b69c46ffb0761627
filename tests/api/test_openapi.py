import pytest
import schemathesis
from django.utils import timezone
from hypothesis import given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from api.routes import Core
from api.routing import collect
from reconcile.models import AppSet, Operation, Swarm
from tests.support.web import BEARER, observed

CHECKS = [not_a_server_error, checks.content_type_conformance, checks.response_schema_conformance]
NODE = dict.fromkeys(["id", "hostname", "role", "availability", "status", "address", "engineVersion"], "x")


def test_the_document_is_valid_and_has_every_route_with_its_security(api, capsys):
    document = api.get("/api/v1/schema").json()
    assert capsys.readouterr().err == ""
    schemathesis.openapi.from_dict(document).validate()
    documented = {
        f"{method.upper()} {path}": not operation["security"]
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    table = collect([("core", Core())])
    assert documented == {served.route.pattern: served.public for served in table if "assets" not in served.path}


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_generated_requests_find_no_500_and_no_reply_outside_the_schema(web, mode):
    now = timezone.now()
    operation = Operation.objects.create(application=observed("edge"), kind="sync", state="failed", finished_at=now)
    AppSet.objects.create(name=AppSet.NAME, mode="git", source="apps", loaded_at=now, error="bad")
    Swarm.objects.update(nodes=[NODE | {"leader": True}], orphaned=["old"], error="unreachable")
    real = {"app": "edge", "service": "web", "id": str(operation.pk)}
    schema = schemathesis.openapi.from_dict(web.get("/api/v1/schema").json())
    succeeded = set()
    # A stream has no end to wait for.
    endpoints = [found.ok() for found in schema.exclude(path_regex="/(events|logs)$").get_all_operations()]
    endpoints = [one for one in endpoints if mode.is_positive or one.body]

    for endpoint in endpoints:

        @settings(max_examples=20, database=None)
        @given(endpoint.as_strategy(generation_mode=mode))
        def exercise(case):
            for parameters in (case.path_parameters, {name: real[name] for name in case.path_parameters}):
                case.path_parameters = parameters
                Operation.objects.filter(state="requested").delete()
                reply = case.call_and_validate(base_url=str(web.base_url), headers=BEARER, checks=CHECKS)
                if reply.status_code < 300:
                    succeeded.add(case.operation.path)

        exercise()
    if mode.is_positive:
        assert {endpoint.path for endpoint in endpoints} - succeeded == {"/webhooks/git"}
