"""Running the sops program, from a pipe to a pipe."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from reconcile.errors import ReconcileError

OLDEST = (3, 13)
"""Before it, a file could have sops send the Vault token to any address."""
DEADLINE_SECONDS = 20
_PASSED = re.compile(
    r"(?:SOPS|AWS|AZURE|GOOGLE|HUAWEICLOUD|VAULT)_\w+|GNUPGHOME|HOME|XDG_CONFIG_HOME|PATH|SSL_CERT_(?:FILE|DIR)"
    r"|(?i:https?_proxy|no_proxy)"
)
_NO_KEY = 128
_ALTERED = (24, 25, 51, 52)
"""The exit statuses for a value or a MAC that does not decrypt, and for a MAC that is wrong or missing."""


class SopsError(ReconcileError):
    """Its text is ours: what sops prints may quote the file."""


@dataclass(frozen=True)
class Sops:
    program: str
    environment: Mapping[str, str] = field(repr=False)
    deadline: float = DEADLINE_SECONDS

    @classmethod
    def find(cls, environment: Mapping[str, str]) -> Self:
        wanted = "install sops {}.{} or newer".format(*OLDEST)
        if not (program := shutil.which("sops", path=environment.get("PATH"))):
            raise SopsError(f"SOPS is configured, but there is no sops program on PATH; {wanted}")
        passed = {name: value for name, value in environment.items() if _PASSED.fullmatch(name)}
        # A file names its own Vault, and files are not trusted.
        sops = cls(program, {"SOPS_HC_VAULT_ALLOWLIST": passed.get("VAULT_ADDR", "none")} | passed)
        version = re.match(rb"sops (\d+)\.(\d+)", sops._run("--disable-version-check", "--version")[1])
        if not version or (int(version[1]), int(version[2])) < OLDEST:
            raise SopsError(f"{program} is too old; {wanted}")
        return sops

    def decrypt(self, data: bytes, form: str) -> bytes:
        status, plain = self._run("decrypt", "--input-type", form, "--output-type", form, data=data)
        if status == _NO_KEY:
            recipients = b", ".join(re.findall(rb"\bage1[a-z0-9]{58}\b", data)[:5]).decode()
            raise SopsError(
                f"none of the controller's keys opens it{recipients and f' (it is encrypted to {recipients})'}; "
                "add the controller's key to .sops.yaml, and run `sops updatekeys` on it"
            )
        if status in _ALTERED:
            raise SopsError("it was changed after it was encrypted; restore it, and change it only with `sops edit`")
        if status:
            raise SopsError(f"sops cannot read it as {form} (exit status {status}); run `sops decrypt` on it for why")
        return plain

    def _run(self, *arguments: str, data: bytes = b"") -> tuple[int, bytes]:
        with subprocess.Popen(
            [self.program, "--config", os.devnull, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self.environment,
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(data, self.deadline)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise SopsError(f"sops took more than {self.deadline:g} seconds; check its key service") from None
        return process.returncode, output
