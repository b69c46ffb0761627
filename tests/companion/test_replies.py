"""The companion's replies, against the OpenAPI document."""

import jsonschema
import schemathesis


def test_each_reply_fits_its_description(admin):
    document = admin.get("/api/v1/schema").json()
    schemathesis.openapi.from_dict(document).validate()
    for path in ("/api/v1/audit", "/api/v1/notifications", "/api/v1/projects"):
        schema = document["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(admin.get(path).json(), schema | {"components": document["components"]})
