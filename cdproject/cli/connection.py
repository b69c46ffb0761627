"""Where the controller is, how it is trusted, and the token that it is shown."""

import ipaddress
import os
import re
import ssl
import urllib.request
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from accounts.credentials import CredentialError, read_credential
from cdproject.cli.errors import CommandError

TOKEN = "SWARMCLI_CD_ADMIN_TOKEN"
TOKEN_FILE = f"{TOKEN}_FILE"


def parse_server(text: str) -> SplitResult:
    """The ValueError does not quote the text, which may hold a password."""
    text = text.strip().rstrip("/")
    if "@" in text:
        raise ValueError(f"must not hold a user or password; put the token in {TOKEN}")
    with suppress(ValueError):
        url = urlsplit(text)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not re.search(r"[^!-~]|[?#]", text):
            return url
    raise ValueError("must be a URL such as https://cd.example.com or http://127.0.0.1:8080")


def is_loopback(server: SplitResult) -> bool:
    try:
        return server.hostname == "localhost" or ipaddress.ip_address(server.hostname or "").is_loopback
    except ValueError:
        return False


def proxy_for(server: SplitResult) -> str | None:
    """Only HTTPS goes through a proxy, which then carries a tunnel and cannot read the token."""
    if server.scheme != "https" or is_loopback(server) or urllib.request.proxy_bypass(server.netloc):
        return None
    return urllib.request.getproxies().get("https")


def opener(server: SplitResult, ca_cert: Path | None, *, verify: bool) -> urllib.request.OpenerDirector:
    """It has no redirect handler, so that a request, and its token, reach this server alone."""
    director = urllib.request.OpenerDirector()
    if proxy := proxy_for(server):
        director.add_handler(urllib.request.ProxyHandler({"https": proxy}))
    if server.scheme == "https":
        director.add_handler(urllib.request.HTTPSHandler(context=_tls(ca_cert, verify=verify)))
    else:
        director.add_handler(urllib.request.HTTPHandler())
    return director


def _tls(ca_cert: Path | None, *, verify: bool) -> ssl.SSLContext:
    if not verify:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    try:
        context = ssl.create_default_context(cafile=ca_cert)
    except ssl.SSLError:
        raise CommandError(f"{ca_cert} holds no PEM certificate, which is what --ca-cert needs.") from None
    except OSError as error:
        raise CommandError(f"Cannot read the CA certificate {ca_cert}: {error.strerror}.") from None
    # The file may hold the controller's own certificate, whoever signed that.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def token_variable() -> str:
    return TOKEN_FILE if os.environ.get(TOKEN_FILE) else TOKEN


def read_token() -> str:
    """Empty if none is set."""
    try:
        token = read_credential(TOKEN)
    except CredentialError as error:
        # The path is left out, since people put the token itself in that variable.
        raise CommandError(str(error).replace(f" {os.environ[TOKEN_FILE]}", " the file that it names", 1)) from None
    if not (token.isascii() and token.isprintable()):
        raise CommandError(f"The token from {token_variable()} must be one line of ASCII text, with nothing else.")
    return token
