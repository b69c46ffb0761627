"""Credentials, which come from a variable or from the file that its _FILE twin names."""

import os
from collections.abc import Mapping
from pathlib import Path

from reconcile.errors import ReconcileError


class CredentialError(ReconcileError):
    """A credential is missing or unreadable."""


def read_credential(variable: str, environment: Mapping[str, str] = os.environ) -> str:
    """Empty if neither is set. The file wins, and is read at each use so that it can be rotated."""
    path = environment.get(f"{variable}_FILE")
    if not path:
        return environment.get(variable, "").strip()
    try:
        credential = Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise CredentialError(f"{variable}_FILE: cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CredentialError(f"{variable}_FILE: {path} is not UTF-8 text; save it as UTF-8") from None
    if not credential:
        raise CredentialError(f"{variable}_FILE: {path} is empty")
    return credential
