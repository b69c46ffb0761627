"""What a checkout changes since a commit, application by application."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from reconcile import yamlfile
from reconcile.appset.load import load_app_set
from reconcile.appset.types import Application
from reconcile.desired import Kind, Release, Stack
from reconcile.errors import InputError, ReconcileError
from reconcile.files import MissingFileError
from reconcile.observed import Name
from reconcile.offline.checkout import Checkout
from reconcile.offline.planning import changed_fields, plan_offline, warnings
from reconcile.offline.rendering import Renderer
from reconcile.offline.selection import Revisions, doubts, read_applications, select
from reconcile.offline.standins import StandIns
from reconcile.plan.diff import manifest_diff
from reconcile.plan.fields import PLACEMENT
from reconcile.plan.releases import ReleasePlan
from reconcile.plan.services import ServicePlan
from reconcile.status import Action, Leftover, ReleaseDiff, ServiceChange

_StackKey = tuple[str, str]
"""A swarm's name and a stack's."""


@dataclass
class Change:
    application: str
    settings: str = ""
    """The diff of its entry in the app set, if that changed."""
    releases: list[ReleaseDiff] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refused: str = ""


@dataclass(frozen=True)
class Comparison:
    base: str
    changes: list[Change]
    notes: list[str]


@dataclass
class _Side:
    """One application at one end of the comparison."""

    application: Application
    stand_ins: StandIns
    releases: tuple[Release, ...] = ()
    error: str = ""
    elsewhere: bool = False
    """Its files are in another repository."""
    switches: frozenset[str] = frozenset()

    @property
    def stacks(self) -> dict[_StackKey, Stack]:
        return {(self.application.destination.swarm, each.name): each.stack for each in self.releases}


def compare(checkout: Checkout, file: Path, names: Sequence[str], ref: str) -> Comparison:
    base, now = checkout.fork_point(ref), read_applications(file)
    notes: list[str] = []
    try:
        then = _applications_at(checkout, base, file, now)
    except InputError:
        then = now
        notes.append(f"{file} is invalid at the base, so today's is used for both sides")
    chosen, elsewhere = select([*then, *now], names, checkout)
    if elsewhere:
        notes.append(
            f"only the settings of {', '.join(elsewhere)} are compared, as their files are in other repositories"
        )
    revisions, ours = Revisions(checkout), {id(each) for each in chosen}
    renderers: defaultdict[str, Renderer] = defaultdict(lambda: Renderer(checkout.charts))

    def side(application: Application, commit: str = "") -> _Side:
        # By release, which keeps its stand-ins if its application is renamed.
        one = application.source.compose or application.source.chart
        renderer = renderers[one.release if one else ""]
        if id(application) not in ours:
            return _Side(application, renderer.stand_ins, elsewhere=True)
        try:
            files = revisions.files(application, checkout.at(commit) if commit else checkout)
            releases = renderer.as_declared(application.source, files)
        except ReconcileError as error:
            return _Side(application, renderer.stand_ins, error=str(error))
        return _Side(application, renderer.stand_ins, releases, switches=frozenset(renderer.stand_ins.switches))

    after = {each.name: side(each) for each in now if not names or each.name in names}
    before = {each.name: side(each, base) for each in then if not names or each.name in names}
    sides = _Sides(before, after)
    changes = [change for name in after | before if (change := sides.change(name))]
    branch = checkout.branch_named(ref)
    for change in changes:
        application = (after.get(change.application) or before[change.application]).application
        revision = application.source.revision.removeprefix("refs/heads/").removeprefix("origin/")
        if change.releases and branch and revision not in (branch, "HEAD") and not revisions.pin(application):
            change.warnings.append(f"it follows {revision}, so this is deployed only once it is on that branch")
    if any(each.error for each in after.values()):
        notes += doubts(chosen, checkout)
    return Comparison(base, changes, notes)


def _applications_at(
    checkout: Checkout, commit: str, file: Path, now: tuple[Application, ...]
) -> tuple[Application, ...]:
    if not (checkout.top and file.resolve().is_relative_to(checkout.top)):
        return now
    path = file.resolve().relative_to(checkout.top).as_posix()
    try:
        return load_app_set(checkout.at(commit, from_top=True).read(path).data, path).applications
    except MissingFileError:
        return ()


class _Sides:
    def __init__(self, before: dict[str, _Side], after: dict[str, _Side]) -> None:
        self._before, self._after = before, after
        self._earlier = {key: stack for side in before.values() for key, stack in side.stacks.items()}
        self._declared = {key for side in after.values() for key in side.stacks}

    def change(self, name: str) -> Change | None:
        old, new = self._before.get(name), self._after.get(name)
        settings = [yamlfile.dump(side.application.public()) if side else "" for side in (old, new)]
        change = Change(name, manifest_diff(*settings) if settings[0] != settings[1] else "")
        if new and new.error:
            change.refused = new.error
            return change
        if any(side and side.elsewhere for side in (old, new)):
            return change if change.settings else None
        cautions = self._plan(change, new, comparable=not (old and old.error)) if new else []
        if old:
            prunes = bool(new and new.application.sync_policy.prune)
            dropped = [stack.name for key, stack in old.stacks.items() if key not in self._declared]
            change.leftovers += (_leftover(("release", each), each, prunes) for each in dropped)
        change.warnings += self._unknowns(change, old, new)
        if change == Change(name):
            return None
        change.warnings += cautions
        return change

    def _plan(self, change: Change, new: _Side, *, comparable: bool) -> list[str]:
        """Fills in what the plan does, and returns its warnings, which are no change in themselves."""
        earlier = {key[1]: self._earlier[key] for key in new.stacks if key in self._earlier}
        plan = plan_offline(new.application, new.releases, new.stand_ins, earlier.values())
        change.refused = "\n".join(plan.refusals)
        for each in plan.releases:
            stack, was = each.release.stack, earlier.get(each.name)
            if was and (not each.release.reproducible and each.release.inputs in self._inputs(change.application)):
                continue
            if was is None or was.manifest != stack.manifest or each.writes:
                diff = manifest_diff(was.manifest if was else "", stack.manifest)
                services = list(_services(each)) if comparable else []
                action: Action = "upgrade" if was or not comparable else "install"
                change.releases.append({"release": each.name, "action": action, "diff": diff, "services": services})
            gone = sorted(_names(was) - _names(stack, externals=True)) if was else []
            change.leftovers += (
                _leftover(name, each.name, new.application.sync_policy.prune_resources) for name in gone
            )
            if moved := [s.name for s in each.writes if s.effect == "none" and _is_placed_anew(s)]:
                change.warnings.append(
                    f"tasks of {', '.join(moved)} restart if their nodes no longer fit the placement"
                )
        return warnings(plan)

    def _inputs(self, name: str) -> set[str]:
        return {release.inputs for release in self._before[name].releases} if name in self._before else set()

    def _unknowns(self, change: Change, old: _Side | None, new: _Side | None) -> Iterator[str]:
        if old and old.error:
            yield "it does not render at the base, so what restarts is unknown"
        elif old and new and old.switches != new.switches:
            yield "an encrypted true or false changed, and what that does is unknown without the key"
        if not new and change.leftovers:
            yield "it leaves the app set, so a controller that runs with --prune deletes its stacks"
        if new and new.application.adopt and any(each["action"] == "install" for each in change.releases):
            yield "it adopts any stack that is already running; `app diff` shows what that restarts"


def _is_placed_anew(service: ServicePlan) -> bool:
    return any(difference.under(PLACEMENT) for difference in service.differences)


def _services(plan: ReleasePlan) -> Iterator[ServiceChange]:
    for each in plan.writes:
        fields = changed_fields(each, plan.release.stack.secret_values)
        yield {
            "name": each.name,
            "action": "update" if each.live else "create",
            "fields": fields,
            "effect": each.effect,
        }


def _names(stack: Stack, *, externals: bool = False) -> set[Name]:
    names: set[Name] = {("service", each.name) for each in stack.services}
    names |= {("network", each.name) for each in stack.networks if externals or not each.external}
    return names | {(each.kind, each.plain_name) for each in stack.contents if externals or not each.external}


def _leftover(name: tuple[Kind | Literal["release"], str], release: str, delete: bool) -> Leftover:
    return {"kind": name[0], "name": name[1], "release": release, "state": "orphaned", "delete": delete}
