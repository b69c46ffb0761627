"""Swarm's own templates, such as {{.Node.Hostname}}, which it expands in variables, hostnames and mounts."""

import re
from collections.abc import Iterable

from reconcile.stacks.places import Section
from reconcile.stacks.report import Report

_FIELD = (
    r"\.(?:Service(?:\.(?:ID|Name|Labels(?:\.\w+)?))?|Task(?:\.(?:ID|Name|Slot))?"
    r"|Node(?:\.(?:ID|Hostname|Platform(?:\.(?:Architecture|OS))?))?)"
)
_PLAIN_ACTION = re.compile(rf"\{{\{{\s*{_FIELD}\s*\}}\}}")


def check_templates(section: Section, keys: Iterable[str], report: Report) -> None:
    for key in keys:
        text = section.get(key)
        if text and "{{" in text and not is_valid_template(text):
            report.error(
                section.at(key),
                "Swarm reads {{ as the start of a template such as {{.Node.Hostname}} or {{.Task.Slot}}, "
                'and this is none that it can expand; write {{"{{"}} for the literal characters',
            )


def is_valid_template(text: str) -> bool:
    return "{{" not in _PLAIN_ACTION.sub(" ", text)
