"""Replaces the authorizer, and adds a notifier and a route."""

from collections import Counter

from django.apps import AppConfig
from django.conf import settings
from django.http import JsonResponse
from django.utils.crypto import constant_time_compare

from accounts.token import TokenAuthorizer
from seams import authz, extension, notify

VIEWER = authz.Subject("viewer")


class ViewerAuthorizer(TokenAuthorizer):
    def authenticate(self, attempt: authz.Attempt) -> authz.Subject | None:
        if attempt.bearer and constant_time_compare(attempt.bearer, settings.VIEWER_TOKEN):
            return VIEWER
        return super().authenticate(attempt)

    def authorize(self, question: authz.Question) -> bool:
        if question.subject == VIEWER:
            return question.action in (authz.READ, authz.CONTROLLER)
        return super().authorize(question)


class Tally:
    """Counts each application's events by type since the start, and serves the counts."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = {}

    def notify(self, event: notify.Event) -> None:
        self._counts.setdefault(event.application, Counter())[event.type] += 1

    def routes(self) -> list[extension.Route]:
        return [extension.Route("GET /api/v1/applications/{app}/tally", self._tally, authz.READ)]

    def public_routes(self) -> list[extension.Route]:
        return []

    def _tally(self, call: extension.Call) -> JsonResponse:
        return JsonResponse(dict(self._counts.get(call.parameters["app"], {})))


class ViewerConfig(AppConfig):
    name = "viewer"

    def ready(self) -> None:
        tally = Tally()
        authz.authorizer.register("viewer", ViewerAuthorizer())
        notify.notifiers.register("tally", tally)
        extension.extensions.register("tally", tally)
