"""Repository URLs. No error here quotes one, since it may hold a credential."""

import ipaddress
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote

_HOST = r"(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
_USER = r"(?:(?P<user>\w[\w.+@-]*)@)?"
_URL = re.compile(rf"(?P<scheme>(?i:https?|ssh))://{_USER}{_HOST}(?::(?P<port>[0-9]{{1,5}}))?(?P<path>/[^?#]*|)")
_SCP = re.compile(rf"(?!(?i:https?|ssh|file):){_USER}{_HOST}:(?P<path>(?!//)[^-:@][^@]*)")
_FILE = re.compile(r"(?i:file://(?:localhost)?)(/.*)")
_CREDENTIAL = re.compile(r"(?i:https?://[^/]*@|[a-z]+://[^/@]*:[^/]*@)")
_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22}
_LONGEST = 2048


@dataclass(frozen=True)
class RepositoryURL:
    text: str
    """What git is given."""
    scheme: str
    """https, http, ssh or file."""
    path: str
    host: str = ""
    port: int = 0

    @property
    def origin(self) -> tuple[str, str, int]:
        return self.scheme, self.host, self.port

    @property
    def is_on_this_machine(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host in ("", "localhost")

    def may_lead_to(self, other: "RepositoryURL") -> bool:
        """Whether a submodule or a redirect may name the other: nothing remote reaches into our machine."""
        if other.scheme == "file":
            return self.scheme == "file"
        return self.is_on_this_machine or not other.is_on_this_machine

    def with_path(self, path: str) -> "RepositoryURL":
        return parse_url(self.text.removesuffix(self.path) + path)


def parse_url(text: str) -> RepositoryURL:
    """Raises ValueError unless the URL is one that we fetch from."""
    if _CREDENTIAL.match(text):
        raise ValueError(
            "must not hold a user name or password; put the token, or USER:TOKEN, in a secret "
            "and give that secret's name as `credentials`, or set SWARMCLI_CD_GIT_TOKEN"
        )
    url = _parse(text) if text.isprintable() and len(text) <= _LONGEST else None
    if url is None or url.port > 65535:
        raise ValueError("must be https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or an absolute local path")
    if url.scheme == "http" and not url.is_on_this_machine:
        raise ValueError("must use https, since with plain http anyone on the way decides what is deployed")
    return url


def _parse(text: str) -> RepositoryURL | None:
    if local := _FILE.fullmatch(text):
        text = unquote(local[1])
    if text.startswith("/"):
        return RepositoryURL(text, "file", text) if text.isprintable() else None
    if match := _URL.fullmatch(text):
        scheme = match["scheme"].lower()
        text, port = scheme + text[len(scheme) :], int(match["port"] or _DEFAULT_PORTS[scheme])
    elif match := _SCP.fullmatch(text):
        scheme, port = "ssh", _DEFAULT_PORTS["ssh"]
    else:
        return None
    return RepositoryURL(text, scheme, match["path"], match["host"].strip("[]").lower(), port)


def repository_key(text: str) -> str | None:
    """One value for the HTTPS, SSH and web spellings of a repository, or None if the text is not a URL.

    It tells which repositories a webhook is about, and must never decide where a credential goes.
    """
    try:
        url = parse_url(re.sub(r"(?i)^(?:https?|git)://(?:[^/]*@)?", "https://", text.strip()))
    except ValueError:
        return None
    path = posixpath.normpath("/" + unquote(url.path).strip("/")).removesuffix(".git").rstrip("/")
    return url.host + path.lower() if url.host else path
