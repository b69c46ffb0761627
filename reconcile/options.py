"""The controller's flags, as the engine reads them from `settings.RECONCILE`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class AppSetLocation:
    mode: Literal["static", "git", "path"]
    path: str
    """The file: on disk if static, else inside the repository or the folder."""
    repository: str = ""
    revision: str = ""
    folder: str = ""

    def __str__(self) -> str:
        if self.mode == "git":
            return f"{self.repository} @ {self.revision} ({self.path})"
        return str(Path(self.folder, self.path))


@dataclass(frozen=True)
class Options:
    data: Path
    app_set: AppSetLocation
    app_set_interval: timedelta
    reconcile_interval: timedelta
    controller_id: str
    prune: bool
    prune_volumes: bool
    secrets_dir: Path
    known_hosts: Path | None
    git_token: Callable[[], tuple[str, str] | None]
    """The user name and token for HTTPS repositories that name no credentials, read at each use."""
