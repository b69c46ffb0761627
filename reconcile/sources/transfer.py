"""One `git fetch` into a mirror, and what its failure means."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from reconcile.appset.urls import RepositoryURL, parse_url
from reconcile.sources.credentials import Credential, access
from reconcile.sources.git import Git, GitError, GitTimeoutError, Outcome, one_line

_FETCH = "fetch --progress --prune --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules"
_MOST_REDIRECTS = 5
_REDIRECTED = re.compile(r"The requested URL returned error: 30[12378]")
_LOCATION = re.compile(r"<= Recv header: location: *(\S+)", re.IGNORECASE)
_TRACE = {"GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
_CHATTER = re.compile(r"(?:remote: )?(?:\w+ (?:objects|deltas|connectivity)|Total)\b|From | [ *+=-] |warning: |$")
_PREAMBLE = re.compile(r"^(?:fatal|error): (?:unable to access '.*?': )?")
_SCAN = "`ssh-keyscan -p {port} {host}`"
_CAUSES = {
    "REMOTE HOST IDENTIFICATION HAS CHANGED": (
        f"the SSH host key of {{host}} differs from the one in --known-hosts; if the change is genuine, "
        f"replace that line with the output of {_SCAN}"
    ),
    "Host key verification failed": (
        f"the SSH host key of {{host}} is unknown; check the output of {_SCAN} against the host's published "
        "fingerprint, and add it to the file that --known-hosts names"
    ),
    r"Permission denied \(": (
        "the SSH key was refused; give its public half read access to the repository, check the URL's user name, "
        "and use a key with no passphrase"
    ),
    "could not read (Username|Password)|Authentication failed|returned error: 40[13]": (
        "access was refused; name a secret that holds a token with read access in `credentials`, or set "
        "SWARMCLI_CD_GIT_TOKEN (either goes only to the host of repoURL)"
    ),
    "(?i)repository .*not found|does not appear to be a git repository|is this a git repository": (
        "no git repository is there, or none that the credential may see; check the URL"
    ),
    "(?i)certificate": (
        "its TLS certificate is not trusted ({detail}); for a private authority, set SSL_CERT_FILE to its certificate"
    ),
    "(?i)could not resolve|failed to connect|couldn't connect|connect to host|returned error: (429|5)": (
        "the server is unavailable ({detail}); check the URL and the network"
    ),
}


class UnexplainedFetchError(GitError):
    """Nothing points to the remote, so the fault may be the mirror's."""


@dataclass(frozen=True)
class Transfer:
    git: Git
    mirror: Path
    credential: Credential | None
    known_hosts: Path | None

    def fetch(self, url: RepositoryURL, refspecs: Sequence[str], *options: str) -> None:
        for _ in range(_MOST_REDIRECTS):
            arguments = [*_FETCH.split(), *options, "--", url.text, *refspecs]
            outcome = self._run(url, arguments, {})
            if outcome.status and self._clear_leftovers():
                outcome = self._run(url, arguments, {})
            if outcome.status == 0:
                return
            if url.scheme == "ssh" or not _REDIRECTED.search(outcome.errors):
                raise self._failure(url, outcome.errors)
            url = self._redirect(url)
        raise GitError(f"cannot fetch {url.text}: it redirects too many times; give the repository's final URL")

    def fetch_commit(self, url: RepositoryURL, commit: str, *options: str) -> None:
        """Ask for a commit that is on no branch or tag. A server may refuse that, or not have it."""
        with suppress(UnexplainedFetchError):
            self.fetch(url, [commit], *options)

    def _run(self, url: RepositoryURL, arguments: list[str], variables: dict[str, str]) -> Outcome:
        with access(url, self.credential, self.known_hosts) as granted:
            try:
                return self.git.run(self.mirror, *arguments, variables=granted | variables)
            except GitTimeoutError as error:
                self._clear_leftovers()
                raise GitTimeoutError(f"cannot fetch {url.text}: {error}; check the server and the network") from None

    def _clear_leftovers(self) -> bool:
        """Delete what a killed git left behind, and tell whether a lock was in the way. We alone write the mirror."""
        locks = [*self.mirror.glob("*.lock"), *self.mirror.glob("refs/**/*.lock")]
        for path in [*locks, *self.mirror.glob("objects/pack/*tmp[_-]*"), *self.mirror.glob("objects/pack/*.keep")]:
            path.unlink(missing_ok=True)
        return bool(locks)

    def _redirect(self, url: RepositoryURL) -> RepositoryURL:
        """Git names a redirect's target only in its trace."""
        location = _LOCATION.search(self._run(url, ["ls-remote", "--", url.text], _TRACE).errors)
        try:
            asked = urljoin(url.text.rstrip("/") + "/info/refs", self._masked(location[1]) if location else "")
            base, found, _ = asked.partition("/info/refs")
            if found and (target := parse_url(base)).scheme in ("https", url.scheme) and url.may_lead_to(target):
                return target
        except ValueError:
            pass
        raise GitError(
            f"cannot fetch {url.text}: it redirects to something other than a repository over HTTPS, such as a "
            "sign-in page; check the URL and the credential"
        )

    def _failure(self, url: RepositoryURL, errors: str) -> GitError:
        lines = [line for line in errors.splitlines() if not _CHATTER.match(line)]
        said = one_line(self._masked("; ".join(_PREAMBLE.sub("", line).strip() for line in lines[:3])))
        for pattern, cause in _CAUSES.items():
            if any(re.search(pattern, line[:500].replace(url.path, "")) for line in lines):
                return GitError(f"cannot fetch {url.text}: {cause.format(host=url.host, port=url.port, detail=said)}")
        return UnexplainedFetchError(f"cannot fetch {url.text}: {said or 'git ended without a reason'}")

    def _masked(self, text: str) -> str:
        return self.credential.mask(text) if self.credential else text
