"""SSO is on when any of its variables is set, and then needs the rest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from accounts.credentials import read_credential
from companion.configured import as_settings
from reconcile.errors import ReconcileError
from seams.companions import Additions

PREFIX = "SWARMCLI_CD_OIDC_"
SECRET = f"{PREFIX}CLIENT_SECRET"
CALLBACK = "/auth/callback"
REQUIRED = {
    "ISSUER": (r"(?!.*/\.well-known/)https?://[^/@?#\s]+[^?#\s]*", "a URL, such as https://sso.example.com/realms/ops"),
    "CLIENT_ID": (r".+", "one line"),
    "REDIRECT_URL": (rf"https?://[^/@?#\s]+{CALLBACK}", f"the dashboard's address followed by {CALLBACK}"),
}
OPTIONAL = ("CLIENT_SECRET", "CLIENT_SECRET_FILE", "ADMIN_GROUPS")


@dataclass(frozen=True)
class Sso:
    issuer: str
    client_id: str
    redirect_url: str
    admin_groups: frozenset[str]


def is_on(environment: Mapping[str, str]) -> bool:
    return any(name.startswith(PREFIX) for name in environment)


def additions(environment: Mapping[str, str]) -> Additions:
    if not is_on(environment):
        return Additions()
    sso = _read(
        {name.removeprefix(PREFIX): text.strip() for name, text in environment.items() if name.startswith(PREFIX)}
    )
    read_credential(SECRET, environment)
    secure = ("SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE") if sso.redirect_url.startswith("https:") else ()
    return Additions(
        apps=("allauth", "allauth.account", "allauth.socialaccount", "companion.sso"),
        middleware=("allauth.account.middleware.AccountMiddleware",),
        settings=as_settings(sso) | {"SOCIALACCOUNT_ADAPTER": "companion.sso.flow.Hooks"} | dict.fromkeys(secure, True),
    )


def _read(given: Mapping[str, str]) -> Sso:
    known = [*REQUIRED, *OPTIONAL]
    faults = [
        f"{PREFIX}{name} is unknown; those for SSO end in {', '.join(known)}" for name in given if name not in known
    ]
    for name, (pattern, description) in REQUIRED.items():
        if name not in given:
            faults.append(f"{PREFIX}{name} is not set; set it too, or unset every {PREFIX}* variable")
        elif not re.fullmatch(pattern, given[name]):
            faults.append(f"{PREFIX}{name} must be {description}")
    if faults:
        raise ReconcileError("\n".join(faults))
    groups = frozenset(group.strip() for group in given.get("ADMIN_GROUPS", "").split(",")) - {""}
    return Sso(given["ISSUER"].rstrip("/"), given["CLIENT_ID"], given["REDIRECT_URL"], groups)
