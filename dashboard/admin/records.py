"""The guard's part in Django admin: who is visiting, and lists that hold only what they may read."""

from dataclasses import dataclass
from typing import Any, ClassVar

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from accounts.admin import ReadOnlyAdmin
from accounts.guard import visible
from seams.authz import Subject


@dataclass(frozen=True)
class Visitor:
    """The admin's `request.user`: a subject that the guard has admitted with `controller`. It has no database row."""

    subject: Subject
    pk = None
    is_active = is_staff = is_authenticated = True

    def get_username(self) -> str:
        return self.subject.name

    def has_perm(self, permission: str, obj: object = None) -> bool:
        return True

    def has_module_perms(self, app_label: str) -> bool:
        return True


class RecordAdmin(ReadOnlyAdmin):
    """Read-only rows, each about an application."""

    application_field: ClassVar[str]
    project_field: ClassVar[str]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        assert isinstance(request.user, Visitor)
        by_project: dict[str, dict[str, str]] = {}
        for name, project in rows.order_by().values_list(self.application_field, self.project_field).distinct():
            by_project.setdefault(project, {})[name] = project
        readable = Q(**{self.application_field: ""})
        for project, names in by_project.items():
            allowed = visible(request.user.subject, names)
            readable |= Q(**{self.project_field: project, f"{self.application_field}__in": allowed})
        return rows.filter(readable)
