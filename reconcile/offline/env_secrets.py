"""Saves the values that `init` may not print, as the files that `envSecrets` names."""

import os
from collections.abc import Sequence
from pathlib import Path

from reconcile import yamlfile
from reconcile.files import FileError
from reconcile.offline.drafts import Draft
from reconcile.offline.standins import dotenv

OVERRIDE = "env-secrets.yml"


def save_secrets(drafts: Sequence[Draft], folder: Path, checkout: Path) -> int:
    """A file for each application with `envSecrets`, which only its owner can read. Returns how many."""
    if folder.resolve().is_relative_to(checkout):
        raise FileError(f"{folder} is inside the checkout, where passwords could be committed; name another folder")
    files = {folder / draft.secret_name: _content(draft) for draft in drafts if draft.secrets}
    try:
        if taken := [str(path) for path, data in files.items() if path.exists() and path.read_bytes() != data]:
            raise FileError(f"{', '.join(taken)}: already there, with other content; move it, or name another folder")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, data in files.items():
            if not path.exists():
                with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
                    stream.write(data)
        if files:
            (folder / OVERRIDE).write_text(_override(sorted(path.name for path in files)))
    except OSError as error:
        raise FileError(f"cannot save the secrets in {folder}: {error.strerror}; name another folder") from None
    return len(files)


def _content(draft: Draft) -> bytes:
    known = {name: value for name, value in sorted(draft.secrets.items()) if value is not None}
    return dotenv(known) + "".join(f"# {name}=\n" for name in sorted(draft.secrets.keys() - known)).encode()


def _override(names: list[str]) -> str:
    document = {"services": {"controller": {"secrets": names}}, "secrets": {name: {"external": True} for name in names}}
    purpose = "Over the controller's stack file, this mounts the Docker secrets that `envSecrets` names."
    return f"# {purpose}\n{yamlfile.dump(document)}"
