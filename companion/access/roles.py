"""What each role may do, and who holds which."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from django.db import models

from reconcile.appset.types import Project
from reconcile.models import AppSet
from seams.authz import ACTIONS, DIFF, HISTORY, LOGS, READ, SYNC, Subject


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"


GRANTS: Mapping[str, Collection[str]] = {
    Role.VIEWER: (READ, HISTORY),
    Role.OPERATOR: (READ, HISTORY, DIFF, LOGS, SYNC),
}


@dataclass(frozen=True)
class Member(Subject):
    """A subject with its roles, as they stood when its request was authenticated."""

    credential: str = ""
    """What tells it from others of the same name."""
    admin: bool = False
    roles: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By project."""

    def may(self, action: str, project: str) -> bool:
        return action in (ACTIONS if self.admin else GRANTS.get(self.roles.get(project, ""), ()))


def declared_projects() -> list[Project]:
    """Those of the last app set that loaded."""
    return [Project.model_validate(each) for each in AppSet.objects.values_list("projects", flat=True).first() or ()]


def roles_of(groups: Collection[str]) -> dict[str, str]:
    held = set(groups)
    return {
        project.name: Role.OPERATOR.value if held.intersection(project.operators) else Role.VIEWER.value
        for project in declared_projects()
        if held.intersection(project.operators + project.viewers)
    }
