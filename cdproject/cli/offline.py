"""The commands that read a checkout, and need no controller. Each loads the engine itself, so that help stays quick."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cdproject.cli.errors import CommandError
from cdproject.cli.screen import Screen
from cdproject.cli.views.words import caution, counted, problem
from reconcile.errors import InputError, ReconcileError

if TYPE_CHECKING:
    from reconcile.offline.checkout import Checkout

APP_SET = Path("applications.yaml")

Applications = Annotated[list[str] | None, typer.Argument(metavar="[APP]...", help="Default: every application.")]
AppSetFile = Annotated[Path, typer.Option("--file", "-f", metavar="FILE", help="The app set.")]
Repository = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where paths start. Default: the checkout that holds the app set.")
]


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"


def render(names: Applications = None, file: AppSetFile = APP_SET, repo: Repository = None) -> None:
    """Print the manifests of a checkout, and exit 1 if a sync would be refused.

    It needs no controller or key: secret material appears as placeholders.
    """
    _require_git()
    from reconcile.offline.planning import plan_offline, warnings
    from reconcile.offline.rendering import Renderer
    from reconcile.offline.selection import Revisions, doubts, read_applications, select

    out, notes, failed = Screen(sys.stdout), Screen.of(sys.stderr), False
    with explained():
        applications = read_applications(file)
    with _checkout(repo or file.parent, is_root=bool(repo)) as checkout:
        chosen, elsewhere = select(applications, names or (), checkout)
        revisions = Revisions(checkout)
        for application in chosen:
            renderer = Renderer(checkout.charts)
            try:
                releases = renderer.as_declared(application.source, revisions.files(application, checkout))
                plan = plan_offline(application, releases, renderer.stand_ins)
                if plan.refusals:
                    raise ReconcileError("\n".join(plan.refusals))
            except ReconcileError as error:
                notes.line(problem(f"{application.name} cannot be synced:"))
                notes.line(str(error))
                failed = True
                continue
            for warning in warnings(plan):
                notes.line(caution(f"Warning: {application.name}: "), warning)
            pinned = f", at {application.source.revision}" if revisions.pin(application) else ""
            for release in releases:
                out.line(f"---\n# Application {application.name}, release {release.name}{pinned}")
                out.line(release.stack.manifest)
        for doubt in doubts(chosen, checkout) if failed else ():
            notes.line(doubt)
    if elsewhere:
        notes.line(f"Left out, as their files are in other repositories: {', '.join(elsewhere)}")
    raise typer.Exit(int(failed))


def diff(
    base: Annotated[str, typer.Option(metavar="REF", help="The branch that this one would be merged into.")],
    names: Applications = None,
    file: AppSetFile = APP_SET,
    repo: Repository = None,
    context: Annotated[int, typer.Option("--context", "-U", metavar="N", min=0, help="Lines around each change.")] = 3,
    output: Annotated[Format, typer.Option("--output", "-o", help="markdown is for a pull request.")] = Format.TEXT,
) -> None:
    """Show what a branch would change and restart, and exit 1 if a sync would be refused.

    It compares the checkout with the commit at which it parted from REF, and needs no controller or key.
    """
    _require_git()
    from cdproject.cli.views.comparison import show_markdown, show_text
    from reconcile.offline.changes import compare

    with _checkout(repo or file.parent, is_root=bool(repo)) as checkout:
        comparison = compare(checkout, file, names or (), base)
    if output is Format.MARKDOWN:
        show_markdown(Screen(sys.stdout), comparison, context)
    else:
        show_text(Screen.of(sys.stdout), comparison, context)
    raise typer.Exit(int(any(change.refused for change in comparison.changes)))


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A checkout, or a folder of one.")] = Path(),
    from_swarm: Annotated[
        bool, typer.Option("--from-swarm", help="Take names and variables from the stacks that DOCKER_HOST runs.")
    ] = False,
    write_secrets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --from-swarm: save each application's envSecrets file in this folder."),
    ] = None,
) -> None:
    """Print an app set for the stack files and charts in a checkout."""
    _require_git()
    from reconcile.offline.env_secrets import save_secrets
    from reconcile.offline.layout import app_set_text
    from reconcile.offline.proposal import propose

    if write_secrets and not from_swarm:
        raise typer.BadParameter("needs --from-swarm, where the values come from", param_hint="--write-secrets")
    with _checkout(folder, is_root=False) as checkout:
        if from_swarm:
            from reconcile.offline.running import propose_from_swarm

            proposal = propose_from_swarm(checkout, folder)
        else:
            proposal = propose(checkout, folder)
        text = app_set_text(proposal)
        notes = list(proposal.notes)
        if write_secrets:
            saved = save_secrets(proposal.drafts, write_secrets, checkout.root)
            notes.append(f"Saved {counted(saved, 'file')} for envSecrets in {write_secrets}.")
        elif from_swarm and any(draft.secrets for draft in proposal.drafts):
            notes.append(
                "Values that could be passwords are not printed. --write-secrets DIR saves them for envSecrets."
            )
    Screen(sys.stdout).line(text)
    for note in notes:
        Screen.of(sys.stderr).line(note)


def schema() -> None:
    """Print the app set's JSON Schema, for editors."""
    from reconcile.appset.types import AppSet

    Screen(sys.stdout).json({"$schema": "https://json-schema.org/draft/2020-12/schema", **AppSet.model_json_schema()})


def _require_git() -> None:
    """Before GitPython is imported, which fails without it."""
    if not shutil.which("git"):
        raise CommandError("This command needs git. Install it, or put it on PATH.")


@contextmanager
def _checkout(folder: Path, *, is_root: bool) -> Iterator["Checkout"]:
    from reconcile.offline.checkout import open_checkout

    with explained(), open_checkout(folder, is_root=is_root) as checkout:
        yield checkout


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # Each fault starts its line, where editors and CI look for FILE:LINE.
        Screen.of(sys.stderr).line(str(error))
        raise typer.Exit(1) from None
    except ReconcileError as error:
        raise CommandError(str(error)) from None
