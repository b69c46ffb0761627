"""What a rollback goes back to and what it undoes, as far as the history tells."""

from dataclasses import dataclass
from itertools import takewhile

from reconcile.status import ReleaseHistory, Revision


@dataclass(frozen=True)
class Step:
    """One release's part."""

    release: str
    undone: list[Revision]
    """Newest first."""
    restored: Revision | None
    """None if the release has no revision that old."""


@dataclass(frozen=True)
class Rollback:
    history: list[ReleaseHistory]
    asked: Revision
    by_number: bool
    """Otherwise only the commit can be named, and the engine takes that commit's last deploy."""

    @property
    def target(self) -> Revision:
        named = (each for release in self.history for each in release["revisions"] if self._is_named(each))
        return max(named, key=lambda each: each["created"])

    @property
    def is_of_a_later_deploy(self) -> bool:
        """Whether the release that was asked about has been deployed from the same commit since."""
        restored = [step.restored for step in self.steps]
        return not any(each is self.asked for each in restored)

    @property
    def steps(self) -> list[Step]:
        moment, steps = self.target["created"], []
        for release in self.history:
            revisions = release["revisions"]
            undone = list(takewhile(lambda each: each["created"] >= moment and not self._is_named(each), revisions))
            steps.append(Step(release["name"], undone, next(iter(revisions[len(undone) :]), None)))
        return steps

    def _is_named(self, revision: Revision) -> bool:
        return revision is self.asked if self.by_number else revision.get("commit") == self.asked.get("commit")
