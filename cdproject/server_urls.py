"""The URLs of the database and the broker. No error here quotes one, since it may hold a password."""

from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from accounts.credentials import CredentialError, read_credential


def read_url(variable: str, schemes: Collection[str], environment: Mapping[str, str]) -> str:
    """Empty if the variable is not set."""
    url = read_credential(variable, environment)
    prefixes = tuple(f"{scheme}://" for scheme in schemes)
    if url and not url.startswith(prefixes):
        raise CredentialError(f"{variable} must start with {' or '.join(prefixes)}")
    if not _is_well_formed(url):
        password = variable.replace("_URL", "_PASSWORD")
        raise CredentialError(f"{variable} is not a valid URL; percent-encode its password, or give that as {password}")
    return url


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return False
    # An unquoted password would end the host early, and connection errors would then show some of it.
    return not (parts.netloc and "@" in parts.path + parts.query + parts.fragment)
