"""The projects in the API."""

from collections import defaultdict
from typing import Literal

from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from api.resource import Resource
from companion.access.roles import Member, declared_projects
from reconcile.models import Application
from seams.authz import READ


class ProjectView(TypedDict):
    name: str
    viewers: list[str]
    operators: list[str]
    applications: list[str]
    role: Literal["viewer", "operator", "admin"]


class ProjectList(TypedDict):
    projects: list[ProjectView]


class Projects(Resource):
    """The projects that the caller may see, each with its groups, its applications and the caller's role."""

    reply = ProjectList
    subject: Member

    def get(self, request: Request) -> Response:
        applications = defaultdict(list)
        for name, project in Application.objects.order_by("name").values_list("name", "project"):
            applications[project].append(name)
        projects = [
            project.model_dump()
            | {
                "applications": applications[project.name],
                "role": "admin" if self.subject.admin else self.subject.roles[project.name],
            }
            for project in sorted(declared_projects(), key=lambda project: project.name)
            if self.subject.may(READ, project.name)
        ]
        return Response({"projects": projects})
