"""The companion's replies, against the OpenAPI description of its views."""

import json
import subprocess
import sys

import jsonschema
import schemathesis

DESCRIBE = """
import json, cdproject.asgi
from api import openapi, routes
added = [each for each in routes.table() if each.owner != "core" and each.path.startswith("/api/")]
print(json.dumps(openapi.document({each.route.pattern: each.route.handler.__self__ for each in added}, ())))
"""


def test_each_reply_fits_its_view_s_description(site, admin, tmp_path):
    environment = site.environment | {"SWARMCLI_CD_DATA": str(tmp_path)}
    document = json.loads(subprocess.check_output([sys.executable, "-c", DESCRIBE], env=environment))
    schemathesis.openapi.from_dict(document).validate()
    assert sorted(document["paths"]) == ["/api/v1/audit", "/api/v1/notifications", "/api/v1/projects"]
    for path, methods in document["paths"].items():
        schema = methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(admin.get(path).json(), schema | {"components": document["components"]})
