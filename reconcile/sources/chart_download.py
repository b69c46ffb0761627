"""Downloads from a chart repository: HTTPS only, with limits on size and time, and retries."""

import netrc
import os
import socket
import ssl
import threading
import time
import zlib
from contextlib import suppress
from typing import Any

import httpx

from reconcile import limits
from reconcile.appset.values import CHART_LOGINS
from reconcile.errors import ReconcileError

DEADLINE_SECONDS = 30.0
PAUSES = (0.5, 1.5)
_MOST_REDIRECTS = 10


class ChartRepositoryError(ReconcileError):
    """A chart could not be had. The cause is outside git, so trying again later may help."""


class _PassingError(Exception):
    """Worth trying again at once."""


def download(url: str, limit: int, deadline: float, pauses: tuple[float, ...]) -> bytes:
    """The deadline covers all attempts."""
    ends = time.monotonic() + deadline
    remaining_pauses = list(pauses)
    while True:
        try:
            return _attempt(url, limit, ends - time.monotonic())
        except _PassingError as error:
            if not remaining_pauses or time.monotonic() + remaining_pauses[0] >= ends:
                raise ChartRepositoryError(f"cannot download {shown(url)}: {error}") from None
        time.sleep(remaining_pauses.pop(0))


def shown(url: str) -> str:
    """Without the parts that may hold a credential."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return ascii(f"{scheme}://{host.rpartition('@')[2]}{slash}{path}")[1:-1]


class _Watchdog:
    """Cuts the connections at the deadline. A timeout on each read lets a server that drips bytes go on for ever."""

    def __init__(self, seconds: float) -> None:
        self.expired = False
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._expire)
        self._timer.daemon = True
        self._timer.start()

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            self._sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self.expired:
                self._expire()

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        for connection in self._sockets:
            connection.close()

    def _expire(self) -> None:
        self.expired = True
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def _attempt(url: str, limit: int, seconds: float) -> bytes:
    watchdog = _Watchdog(seconds)
    try:
        with httpx.Client(verify=_trust(), timeout=max(seconds, 0.01), headers={"Accept-Encoding": "gzip"}) as client:
            data = _follow(client, client.build_request("GET", url, extensions={"trace": watchdog.trace}), limit)
        if not watchdog.expired:
            return data
    except (httpx.InvalidURL, UnicodeError, zlib.error):
        raise ChartRepositoryError(f"cannot download {shown(url)}: the address or the answer is malformed") from None
    except httpx.TransportError as error:
        if _is_untrusted(error):
            remedy = "for a private authority, set SSL_CERT_FILE"
            raise ChartRepositoryError(f"cannot download {shown(url)}: {error}; {remedy}") from None
        if not watchdog.expired:
            raise _PassingError(str(error) or type(error).__name__) from None
    finally:
        watchdog.close()
    raise _PassingError("timed out")


def _trust() -> ssl.SSLContext:
    """OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR by itself."""
    context = ssl.create_default_context()
    for variable in ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"):
        with suppress(KeyError, OSError):
            context.load_verify_locations(os.environ[variable])
    return context


def _login(host: str) -> tuple[str, str] | None:
    """Never the file's `default` entry, since a release file or a redirect can name any host."""
    if not (path := os.environ.get(CHART_LOGINS)):
        return None
    try:
        machines = netrc.netrc(path).hosts
    except OSError as error:
        raise ChartRepositoryError(f"{CHART_LOGINS}: cannot read {path}: {error.strerror}") from None
    except (netrc.NetrcParseError, UnicodeError):
        # The parser's own text quotes the file.
        form = "UTF-8 with no byte order mark, in lines of: machine HOST login USER password PASSWORD"
        raise ChartRepositoryError(f"{path} must be {form}") from None
    found = (entry for name, entry in machines.items() if name.lower() == host != "default")
    return next(((user, password or "") for user, _, password in found), None)


def _is_untrusted(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _is_untrusted(error.__cause__ or error.__context__)
    )


def _follow(client: httpx.Client, request: httpx.Request, limit: int) -> bytes:
    name = shown(str(request.url))
    for _ in range(_MOST_REDIRECTS + 1):
        if request.url.scheme != "https":
            raise ChartRepositoryError(f"refusing {shown(str(request.url))}: charts are only downloaded over HTTPS")
        request.headers.pop("Authorization", None)
        response = client.send(request, stream=True, auth=_login(request.url.host))
        try:
            if response.status_code == httpx.codes.OK:
                return _body(response, name, limit)
        finally:
            response.close()
        if response.next_request is None:
            status = f"the server answered {response.status_code}"
            if response.status_code in (408, 429) or response.is_server_error:
                raise _PassingError(status)
            remedy = "check the repository's address"
            if response.status_code in (401, 403):
                remedy += f", and the login for {request.url.host} in the file that {CHART_LOGINS} names"
            raise ChartRepositoryError(f"cannot download {name}: {status}; {remedy}")
        request = response.next_request
    raise ChartRepositoryError(f"cannot download {name}: more than {_MOST_REDIRECTS} redirects")


def _body(response: httpx.Response, name: str, limit: int) -> bytes:
    """Inflates here, because httpx would do it with no limit."""
    inflater = zlib.decompressobj(wbits=31) if response.headers.get("Content-Encoding") == "gzip" else None
    body = bytearray()
    for chunk in response.iter_raw():
        body += inflater.decompress(chunk, limit + 1 - len(body)) if inflater else chunk
        if len(body) > limit:
            raise ChartRepositoryError(f"{name} is larger than the limit of {limit // limits.MIB} MiB")
    return bytes(body)
