"""What a sync would do: the lines that change, then what starts, restarts and is deleted."""

import re
from collections.abc import Iterator

from cdproject.cli.screen import Screen, Style, Styled
from cdproject.cli.views.drift import show_drift
from cdproject.cli.views.words import at, caution, heading, problem, state
from reconcile.status import Diff, Leftover, ReleaseDiff, ReleaseStatus, ServiceChange, Status

_LINE_STYLES = {"+": Style.GREEN, "-": Style.RED, "@": Style.CYAN}
_EFFECTS = {
    "none": "no restart",
    "start": Styled("starts", Style.GREEN),
    "restart": caution("restarts"),
    "rerun": caution("runs again"),
}
_KEY = re.compile(r"([^\s#-][^:]*):(?:\s|$)")


def show_diff(
    screen: Screen, name: str, diff: Diff, status: Status, releases: list[ReleaseStatus], context: int | None
) -> None:
    screen.line(heading(_summary(name, diff, status)))
    for release in diff["releases"] or ():
        _show_release(screen, release, context)
    show_drift(screen, releases)
    if changes := [_change(change) for release in diff["releases"] or () for change in release.get("services") or ()]:
        screen.line()
        screen.table(("SERVICE", "ACTION", "TASKS", "FIELDS"), changes)
    if leftovers := diff.get("leftovers"):
        screen.line()
        screen.table(("NO LONGER IN GIT", "KIND", "STATE", "A SYNC"), [_leftover(each) for each in leftovers])
    error = status.get("error")
    notes = [
        *(("Warning", caution(warning)) for warning in diff.get("warnings") or ()),
        ("Refused", problem(diff.get("refused"))),
        ("Error", problem(error) if error != diff.get("refused") else ""),
    ]
    if any(text for _, text in notes):
        screen.line()
        screen.fields(notes)


def _summary(name: str, diff: Diff, status: Status) -> str:
    plan = f"{name}{at(diff.get('revision'))}"
    if diff.get("refused"):
        return f"{plan} cannot be synced; the reason is below."
    if not diff["planned"]:
        return f"{name} has not been planned yet."
    if status.get("error"):
        return f"The last reconcile failed, so this plan for {plan} may be out of date."
    releases, deletes = diff["releases"] or (), any(each["delete"] for each in diff.get("leftovers") or ())
    if releases and not deletes and all(each.get("adopts") and not each["services"] for each in releases):
        return f"A sync of {plan} would adopt what is running, and write no service."
    if releases or deletes:
        return f"A sync of {plan} would make these changes."
    if status["sync"]["state"] != "synced":
        return f"No manifest changes, but {plan} is {status['sync']['state']}."
    return "No changes."


def _show_release(screen: Screen, release: ReleaseDiff, context: int | None) -> None:
    screen.line()
    screen.line(heading(f"=== {release['release']} ({'adopt' if release.get('adopts') else release['action']})"))
    lines = release["diff"].rstrip("\n").split("\n")
    if context is not None:
        lines = list(changed_lines(lines, context))
    for line in lines if any(lines) else ["(the manifest is the same)"]:
        screen.verbatim(Styled(line, _LINE_STYLES.get(line[:1], Style.PLAIN)))


def changed_lines(lines: list[str], context: int) -> Iterator[str]:
    """The lines within `context` of a change. After each gap, an @@ line gives the keys that enclose what follows."""
    shown = [False] * len(lines)
    end = 0
    for index, line in enumerate(lines):
        if line.startswith(("+", "-")):
            start, end = max(index - context, end), min(index + context + 1, len(lines))
            shown[start:end] = [True] * (end - start)

    keys: list[tuple[int, str]] = []
    for index, line in enumerate(lines):
        text = line[1:].lstrip(" ")
        # A list's dashes may stand at their key's own indentation.
        depth = len(line) - len(text) + text.startswith("- ")
        while text and keys and keys[-1][0] >= depth:
            keys.pop()
        if shown[index]:
            if index and not shown[index - 1]:
                yield f"@@ {'.'.join(key for _, key in keys)}".rstrip()
            yield line
        if key := _KEY.match(text):
            keys.append((depth, key[1]))


def _change(change: ServiceChange) -> list[str]:
    effect = _EFFECTS.get(change["effect"], change["effect"])
    return [change["name"], change["action"], effect, ", ".join(change["fields"])]


def _leftover(leftover: Leftover) -> list[str]:
    fate = problem("deletes it") if leftover["delete"] else "leaves it"
    return [leftover["name"], leftover["kind"], state(leftover["state"]), fate]
