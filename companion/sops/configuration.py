"""SOPS is on when it has a key, or is switched on for keys that it finds by itself."""

from collections.abc import Mapping

from companion.configured import as_settings
from companion.inputs import read_bytes, read_switch
from companion.sops.program import Sops
from reconcile.errors import ReconcileError
from seams.companions import Additions

KEY_FILES = ("SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE")
KEYS = (*KEY_FILES, "SOPS_AGE_KEY", "SOPS_AGE_KEY_CMD", "SOPS_AGE_SSH_PRIVATE_KEY_CMD", "SOPS_KEYSERVICE")
_KEY_STARTS = (b"AGE-SECRET-KEY-", b"AGE-PLUGIN-", b"-----BEGIN ")


def additions(environment: Mapping[str, str]) -> Additions:
    switch = read_switch("SWARMCLI_CD_SOPS", environment)
    if not (any(name in environment for name in KEYS) if switch is None else switch):
        return Additions()
    for variable in (name for name in KEY_FILES if name in environment):
        lines = read_bytes(variable, environment).splitlines()
        first = next((line for line in lines if line.strip() and not line.startswith(b"#")), b"")
        if not first.startswith(_KEY_STARTS):
            raise ReconcileError(
                f"{variable}: {environment[variable]} does not start with a private key; "
                "give the file as age-keygen or ssh-keygen wrote it, with no byte order mark"
            )
    return Additions(apps=("companion.sops",), settings=as_settings(Sops.find(environment)))
