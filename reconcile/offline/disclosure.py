"""Which values of a running service may be printed. Any text could be a password, so each needs a reason to show."""

import re

_SECRET_NAME = re.compile(
    r"PASS|PSK|SECRET|TOKEN|CREDENTIAL|PRIVATE|SALT|PEPPER|SIGNATURE|WEBHOOK|COOKIE|LICEN[CS]E|APIKEY"
    r"|(?:\A|[_.-])(?:KEYS?|PW|PIN|PAT|DSN|HASH|AUTH|CREDS?|SEED|USERS)(?:\Z|[.-])|KEY(?:\Z|_)|.PWD",
    re.IGNORECASE,
)
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DOMAIN = rf"(?:{_LABEL}\.)+[a-z]{{2,24}}"
_HOST = rf"(?:{_DOMAIN}|[a-z][a-z_-]{{0,23}}[0-9]{{0,2}}|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}})(?::[0-9]{{1,5}})?"
_PLAIN_VALUES = {
    "TZ|TIME_?ZONE": r"UTC|[A-Z][a-z]+(?:/[A-Z][A-Za-z_+-]+[0-9]{0,2}){1,2}",
    "DOMAIN|HOST|HOST_?NAME|FQDN|SERVER|IP|ADDR|ADDRESS": _HOST,
    "URL|ENDPOINT": rf"https?://{_HOST}/?",
    "E?MAIL": rf"[a-z0-9._+-]{{1,40}}@{_DOMAIN}",
    "PORT|P?[UG]ID|UMASK|REPLICAS|WORKERS|THREADS|COUNT|DAYS": r"[0-9]{1,5}",
    "SIZE|LIMIT|MEMORY|TIMEOUT|INTERVAL|RETENTION": r"[0-9]{1,5}(?:[a-zA-Z]{1,3})?",
    "VERSION|TAG": r"latest|stable|v?[0-9]{1,4}(?:\.[0-9]{1,4}){0,3}(?:-[a-z]{1,12}[0-9]{0,2})?",
    "PATH|DIR|FOLDER|ROOT|HOME|FILE": r"(?:/[a-z][a-z_.-]{0,23}[0-9]{0,2})+/?",
    "LEVEL|ENV|ENVIRONMENT|STAGE|MODE": (
        r"(?i:trace|debug|info|notice|warn|warning|error|fatal|dev|development|test|staging|prod|production)"
    ),
    "LANG|LOCALE": r"[a-z]{2}(?:[_-][A-Z]{2})?(?:\.UTF-8)?",
}
"""How a variable's name ends, and the values that are plainly what such a name says."""
_NO_PASSWORD = re.compile(r"|(?i:true|false|yes|no|on|off)|[01]")


def sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_trivial(value: str) -> bool:
    return bool(_NO_PASSWORD.fullmatch(value))


def is_plain(name: str, value: str) -> bool:
    """Both the variable's name and its value say that it is a setting."""
    if sounds_secret(name):
        return not value
    return is_trivial(value) or any(
        re.search(rf"(?:\A|_)(?:{ending})\Z", name, re.IGNORECASE) and re.fullmatch(shape, value)
        for ending, shape in _PLAIN_VALUES.items()
    )
