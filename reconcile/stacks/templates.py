"""Swarm's own templates, such as {{.Node.Hostname}}, which it expands in variables, hostnames and mounts."""

import re
from collections.abc import Iterable

from reconcile import limits
from reconcile.stacks.places import Section
from reconcile.stacks.report import Report

_FIELD = (
    r"\.(?:Service(?:\.(?:ID|Name|Labels(?:\.\w+)?))?|Task(?:\.(?:ID|Name|Slot))?"
    r"|Node(?:\.(?:ID|Hostname|Platform(?:\.(?:Architecture|OS))?))?)"
)
_TEXT_FUNCTIONS = ("html", "join", "js", "print", "printf", "println", "urlquery")
_LONGEST_TEMPLATE = 128 * limits.KIB
_PLAIN_ACTION = re.compile(rf"\{{\{{\s*{_FIELD}\s*\}}\}}")


def check_templates(section: Section, keys: Iterable[str], report: Report) -> None:
    for key in keys:
        text = section.get(key) or ""
        if "{{" not in text:
            continue
        report.spend(section.at(key), text.count("{{"))
        if not is_valid_template(text):
            report.error(
                section.at(key),
                "Swarm reads {{ as the start of a template such as {{.Node.Hostname}} or {{.Task.Slot}}, "
                'and this is none that it can expand; write {{"{{"}} for the literal characters',
            )


def is_valid_template(text: str) -> bool:
    return "{{" not in _PLAIN_ACTION.sub(" ", text) or _expands(text)


def _expands(text: str) -> bool:
    """Try it as the Engine does, on a made-up task. Functions that build text are stubbed, so that none can grow."""
    import gotpl  # Slow to import, and few stacks get this far.

    context = {
        "Service": {"ID": "id", "Name": "name", "Labels": dict.fromkeys(re.findall(r"\w+", text), "")},
        "Node": {"ID": "id", "Hostname": "name", "Platform": {"Architecture": "x86_64", "OS": "linux"}},
        "Task": {"ID": "id", "Name": "name", "Slot": "1"},
    }
    try:
        gotpl.Template(
            text,
            functions=dict.fromkeys(_TEXT_FUNCTIONS, lambda *_: "text"),
            missing_key="error",
            sandbox=gotpl.SandboxPolicy(allow_functions=_TEXT_FUNCTIONS, max_template_chars=_LONGEST_TEMPLATE),
            budget=gotpl.ExecutionBudget(max_output_chars=limits.MIB, max_iterations=32, max_template_depth=1),
        ).render(context)
    except (gotpl.TemplateError, RecursionError, ValueError):
        return False
    return True
