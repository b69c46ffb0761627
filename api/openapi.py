"""The OpenAPI document, made from the views and the types of their bodies and replies."""

# drf-spectacular annotates only part of its interface.
# mypy: disable-error-code="no-untyped-call"

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.urls import path
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import TypeAdapter

from api.resource import Resource
from api.shapes import Error

REFERENCE = "#/components/schemas/{model}"
SECURITY_SCHEMES = {"token": {"type": "http", "scheme": "bearer"}}


class ResourceSchema(AutoSchema):
    view: Resource  # type: ignore[override]

    def get_operation_id(self) -> str:
        name = type(self.view).__name__
        return name[0].lower() + name[1:]

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2]]

    def get_override_parameters(self) -> list[Any]:
        fields = self.view.query.model_json_schema()["properties"] if self.view.query else {}
        return [
            OpenApiParameter(name, _not_null(schema), description=schema["description"])
            for name, schema in fields.items()
        ]

    def get_request_serializer(self) -> Any:
        return {"application/json": self._schema(self.view.body)} if self.view.body else None

    def get_response_serializers(self) -> Any:
        view = self.view
        return {
            (view.reply_status, view.media_type): OpenApiResponse(self._schema(view.reply), "Success."),
            ("default", "application/json"): OpenApiResponse(self._schema(Error), "A refusal or a failure."),
        }

    def _is_list_view(self, serializer: object = None) -> bool:
        return False

    def _schema(self, shape: type) -> dict[str, Any]:
        schemas, shared = TypeAdapter.json_schemas([(0, "validation", TypeAdapter(shape))], ref_template=REFERENCE)
        for name, schema in shared.get("$defs", {}).items():
            self.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name))
        return schemas[0, "validation"]


def document(views: Mapping[str, type[Resource]], public: Collection[str]) -> dict[str, Any]:
    """`views` is by route pattern, and `public` holds the patterns that need no token."""
    urls = [
        path(re.sub(r"\{(\w+)\}", r"<str:\1>", pattern.partition(" /")[2]), view.as_view())
        for pattern, view in views.items()
    ]
    schema: dict[str, Any] = SchemaGenerator(patterns=urls).get_schema(public=True)
    schema["components"]["securitySchemes"] = SECURITY_SCHEMES
    for pattern in views:
        method, _, url = pattern.partition(" ")
        schema["paths"][url][method.lower()]["security"] = [] if pattern in public else [{"token": []}]
    return schema


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query parameter is left out, never null."""
    kind: dict[str, Any] = schema.get("anyOf", [schema])[0]
    return {key: value for key, value in kind.items() if key not in ("title", "description")}
