"""The Docker secrets that are mounted into the controller."""

from pathlib import Path

from reconcile import limits
from reconcile.files import File, FileError
from reconcile.sources.tree import too_large


class MountedSecrets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, name: str) -> File:
        """Reads at each use, so that a rotated secret needs no restart."""
        if "/" in name or name.startswith(".") or not name.isprintable():
            raise FileError(f"{name!r} is not the name of a secret; give the name alone, not a path")
        path = self._folder / name
        try:
            if not path.is_file():
                raise FileError(
                    f"the secret {name} is not mounted at {path}; create it with `docker secret create {name} FILE` "
                    "and add it to `secrets` of the controller's service"
                )
            if path.stat().st_size > limits.FILE_BYTES:
                raise too_large(f"the secret {name}")
            return File(str(path), path.read_bytes(), sensitive=True)
        except OSError as error:
            raise FileError(
                f"the secret {name} cannot be read at {path} ({error.strerror}); check its `mode` and `uid`"
            ) from None
