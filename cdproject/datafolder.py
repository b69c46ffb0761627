"""The data folder: private to its owner, used by one controller at a time, and home to Django's secret key."""

import fcntl
import os
import secrets
import tempfile
from pathlib import Path

DATABASE = "controller.sqlite3"


class DataFolderError(Exception):
    """The folder cannot be used. The text says why."""


def prepare(folder: Path) -> str:
    """Make the folder ready for the database, and return the secret key that is kept in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A new volume is readable by all. A folder that holds other things is not ours to close.
        if not any(folder.iterdir()) and folder.stat().st_uid == os.geteuid():
            folder.chmod(0o700)
        if not (folder / DATABASE).exists():
            (folder / DATABASE).touch(0o600)
        return _secret_key(folder / "secret-key")
    except OSError as error:
        raise DataFolderError(f"cannot use {folder} for data: {error.strerror}; choose another with --data") from None


def lock(folder: Path) -> None:
    """Hold the folder until this process ends."""
    descriptor = os.open(folder / "controller.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise DataFolderError(f"another controller is using {folder}; stop it, or choose another --data") from None


def _secret_key(path: Path) -> str:
    if not path.exists():
        # Linked into place whole, so that processes which start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text()
    return path.read_text()
