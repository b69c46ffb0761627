"""Standing in for a seam's implementation, which the product itself refuses once it has started."""

from contextlib import contextmanager
from unittest import mock

from seams.authz import READ, Subject


def replaced(slot, implementation, name="test"):
    return mock.patch.object(slot, "_replacement", (name, implementation))


@contextmanager
def added(seam, name, implementation):
    with mock.patch.dict(seam._registered, {name: implementation}):
        yield


class Tenant:
    """An authorizer that grants some actions on some applications to whoever presents any bearer token."""

    def __init__(self, applications, actions=(READ,)):
        self.applications = set(applications)
        self.actions = set(actions)

    def ready(self):
        pass

    def authenticate(self, attempt):
        return Subject("tenant") if attempt.bearer else None

    def authorize(self, question):
        return question.action in self.actions and question.application in {"", *self.applications}

    def visible(self, listing):
        return self.applications
