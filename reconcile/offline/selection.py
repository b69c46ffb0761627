"""Which applications of an app set a checkout can speak for, and from which files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reconcile import limits
from reconcile.appset.load import load_app_set
from reconcile.appset.types import Application
from reconcile.appset.urls import repository_key
from reconcile.errors import ReconcileError
from reconcile.files import FileError, Files

if TYPE_CHECKING:
    from reconcile.offline.checkout import Checkout  # It needs git, which `validate` does not.


def read_applications(file: Path) -> tuple[Application, ...]:
    try:
        with file.open("rb") as stream:
            return load_app_set(stream.read(limits.FILE_BYTES + 1), str(file)).applications
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}. Name the app set with --file.") from None


def select(
    applications: Sequence[Application], names: Sequence[str], checkout: "Checkout"
) -> tuple[list[Application], list[str]]:
    """The chosen applications that come from this repository, and the names of those that come from another."""
    if unknown := sorted({*names} - {each.name for each in applications}):
        raise ReconcileError(f"the app set has no application named {', '.join(unknown)}")
    chosen = [each for each in applications if not names or each.name in names]
    urls = {each.source.repo_url for each in applications}
    if not (ours := set(filter(checkout.is_clone_of, urls))):
        # A fork or an unpacked archive is a clone of none.
        ours = {each.source.repo_url for each in chosen}
        if len(set(map(repository_key, ours))) > 1:
            raise ReconcileError(
                f"{checkout.root} is a clone of none of the app set's repositories; "
                "name the applications of one, and give its checkout with --repo"
            )
    elsewhere = sorted({each.name for each in chosen if each.source.repo_url not in ours})
    if names and elsewhere:
        raise ReconcileError(f"{', '.join(elsewhere)}: not from this repository; give its checkout with --repo")
    return [each for each in chosen if each.source.repo_url in ours], elsewhere


def doubts(chosen: Sequence[Application], checkout: "Checkout") -> list[str]:
    """What may explain a refusal: that `select` took the checkout for a repository that it is not."""
    urls = sorted({each.source.repo_url for each in chosen})
    if any(map(checkout.is_clone_of, urls)):
        return []
    return [f"{checkout.root} is no clone of {url}; give the right checkout with --repo" for url in urls[:1]]


class Revisions:
    """An application that follows a branch is read from the files in hand; one that is pinned, from its commit."""

    def __init__(self, checkout: "Checkout") -> None:
        self._checkout = checkout
        self._commits: dict[str, str] = {}

    def pin(self, application: Application) -> str:
        revision = application.source.revision
        if revision not in self._commits:
            self._commits[revision] = self._checkout.pinned(revision)
        return self._commits[revision]

    def files(self, application: Application, in_hand: Files) -> Files:
        return self._checkout.at(commit) if (commit := self.pin(application)) else in_hand
