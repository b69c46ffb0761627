"""A service's environment: its env files, then `environment`, with the stack's variables filling the blanks."""

import re
from collections.abc import Iterator
from contextlib import suppress

from reconcile.stacks.envfiles import Assignment, read_dotenv, read_literal
from reconcile.stacks.inputs import Inputs
from reconcile.stacks.places import Section
from reconcile.stacks.report import Report, ReportedError
from reconcile.stacks.variables import Variables

_KEPT_TEXT = {
    "the quotes around": re.compile(r"""\A(["']).*\1\s*\Z"""),
    "the # and the comment after": re.compile(r"\s#"),
    "the spaces around": re.compile(r"\A\s|\s\Z"),
}


def resolve_environment(service: Section, variables: Variables, inputs: Inputs, report: Report) -> None:
    """Fold the service's `env_file` into its `environment`."""
    written = service.section("environment")
    environment = Section(written.place)
    assignments = [*_from_files(service, variables, inputs, report)]
    assignments += (Assignment(name, value, written.at(name)) for name, value in written.items())
    for name, value, place, _ in assignments:
        # The Docker CLI fills in an empty value as well as a missing one.
        with suppress(ReportedError):
            if not value and (found := variables.get(name)):
                value = found.text
                place = place if place.secret else place._replace(secret_from=found.secret_from).after(name)
        environment.put(name, value, place)
    service.pop("env_file", None)
    if environment:
        service.put("environment", environment, environment.place)


def _from_files(service: Section, variables: Variables, inputs: Inputs, report: Report) -> Iterator[Assignment]:
    for entry, place in service.placed("env_file"):
        file = inputs.read(entry["path"], entry.at("path"), required=entry.get("required", True))
        if file is None:
            continue
        is_short_form = place.expanded
        if is_short_form or "format" in entry:
            assignments = list(read_literal(file, report))
        else:
            assignments = list(_interpolated(list(read_dotenv(file, report)), variables))
        for assignment in assignments:
            if is_short_form:
                _warn_of_kept_text(assignment, report)
            if file.sensitive and assignment.value:
                report.secret_values.add(assignment.value)
            if assignment.value is not None or assignment.name in variables:
                yield assignment


def _warn_of_kept_text(assignment: Assignment, report: Report) -> None:
    if kept := next((text for text, sign in _KEPT_TEXT.items() if sign.search(assignment.value or "")), None):
        report.warn(
            assignment.place,
            f"{kept} the value become part of it, as with docker stack deploy; "
            "remove them, or name the file as `- path: FILE` to have it read as Compose reads it",
        )


def _interpolated(assignments: list[Assignment], variables: Variables) -> Iterator[Assignment]:
    own = variables.beneath()
    own.define(assignments)
    for name, place in {assignment.name: assignment.place for assignment in assignments}.items():
        with suppress(ReportedError):
            text, secret_from = own.own(name) or (None, None)
            yield Assignment(name, text, place._replace(secret_from=secret_from).after(name))
