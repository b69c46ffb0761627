"""The base of the core's views. They are reached only through the guard, so DRF's own checks are off."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.http import Http404, HttpResponseBase
from pydantic import BaseModel, ValidationError
from rest_framework.exceptions import NotAcceptable
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer, BrowsableAPIRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.guard import RefusedError
from seams.authz import Subject
from seams.extension import Call

Input = TypeVar("Input", bound=BaseModel)


class JsonUnlessBrowsing(DefaultContentNegotiation):
    """DRF would answer 406 to a client that asks for an event stream, or for Prometheus' format."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except (Http404, NotAcceptable):
            return JSONRenderer(), JSONRenderer.media_type


class Resource(APIView):
    """A subclass's docstring and class attributes are also its part of the OpenAPI document."""

    reply: ClassVar[type] = str
    reply_status: ClassVar[int] = 200
    media_type: ClassVar[str] = "application/json"
    body: ClassVar[type[BaseModel] | None] = None
    query: ClassVar[type[BaseModel] | None] = None

    http_method_names = ["get", "head", "post"]  # noqa: RUF012 (as Django declares it)
    authentication_classes = ()
    permission_classes = ()
    content_negotiation_class = JsonUnlessBrowsing
    subject = Subject("")

    @classmethod
    def handle(cls, call: Call) -> HttpResponseBase:
        return cls.as_view(subject=call.subject)(call.request, **call.parameters)

    def get_renderers(self) -> list[BaseRenderer]:
        return [JSONRenderer(), BrowsableAPIRenderer()] if settings.UI else [JSONRenderer()]


def parsed(validate: Callable[[Any], Input], given: object) -> Input:
    """A body or query as its model. Refuses with all that is wrong with it."""
    try:
        return validate(given)
    except ValidationError as error:
        faults = [(*map(str, fault["loc"]), _explained(fault["type"], fault["msg"])) for fault in error.errors()]
        raise RefusedError(400, "; ".join(": ".join(fault) for fault in faults)) from None


def _explained(kind: str, message: str) -> str:
    return "unknown key" if kind == "extra_forbidden" else message.removeprefix("Value error, ")
