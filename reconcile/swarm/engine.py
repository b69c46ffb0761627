"""One Docker Engine, spoken to in its own JSON."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, TypedDict, Unpack
from urllib.parse import urlencode

import docker
import orjson
import requests
import urllib3

from reconcile.errors import ReconcileError
from seams.swarms import Endpoint

OLDEST_API, NEWEST_API = (1, 41), (1, 52)
DEADLINE, PING_DEADLINE = 30, 4
_TRANSPORT_ERRORS = (urllib3.exceptions.HTTPError, OSError)
_OVERTAKEN = re.compile("update out of sequence|not found|name conflicts|already exists|AlreadyExists")


class UnreachableError(ReconcileError):
    """The swarm gave no usable answer. A write may or may not have happened."""


class RefusedError(ReconcileError):
    """The Engine answered, and said no. Its text may quote anything that it was sent."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(re.sub(r"rpc error: code = \w+ desc = ", "", message))
        self.status = status
        self.overtaken = bool(_OVERTAKEN.search(message))
        """The swarm changed after we read it, so a plan from a fresh read may succeed."""


class Options(TypedDict, total=False):
    query: Mapping[str, object] | None
    headers: Mapping[str, str] | None
    deadline: float


class Engine:
    """Safe to share between threads: the SDK only sets up the connection pool."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.host = endpoint.host
        self.skew = timedelta()
        self._version: tuple[int, ...] | None = None
        if self.host.startswith("ssh://"):
            raise UnreachableError("DOCKER_HOST cannot be an ssh:// address; forward the socket, or use a swarms file")
        try:
            tls = endpoint.tls and docker.TLSConfig(
                client_cert=(endpoint.tls.cert, endpoint.tls.key) if endpoint.tls.cert and endpoint.tls.key else None,
                ca_cert=endpoint.tls.ca,
                verify=endpoint.tls.verify,
            )
            client = docker.APIClient(self.host, version="1.41", tls=tls or False, max_pool_size=16)
        except docker.errors.DockerException as error:
            raise UnreachableError(f"cannot use the Docker Engine at {self.host}: {error}") from None
        # The SDK opens a pool, and so a connection, for each distinct URL. One pool is several times faster.
        adapter: Any = client.get_adapter(client.base_url)
        request = requests.Request("GET", client.base_url).prepare()
        self._pool = adapter.get_connection_with_tls_context(request, client.verify, cert=client.cert)

    def now(self) -> datetime:
        """By the Engine's clock, which dates every task."""
        return datetime.now(UTC) + self.skew

    @property
    def version(self) -> tuple[int, ...]:
        return self._version or self.negotiate()

    def negotiate(self) -> tuple[int, ...]:
        with self._reaching():
            reply = self._pool.urlopen("GET", "/_ping", retries=False, timeout=PING_DEADLINE)
        spoken = re.fullmatch(r"(\d+)\.(\d+)", reply.headers.get("Api-Version", ""))
        if not spoken or (version := (int(spoken[1]), int(spoken[2]))) < OLDEST_API:
            raise UnreachableError(f"{self.host} is not a Docker Engine of version 20.10 or newer")
        if date := reply.headers.get("Date"):
            skew = parsedate_to_datetime(date) - datetime.now(UTC)
            # The header has whole seconds, so a smaller difference says nothing.
            self.skew = skew if abs(skew) > timedelta(seconds=3) else timedelta()
        self._version = min(version, NEWEST_API)
        return self._version

    def read(self, path: str, **filters: list[str]) -> list[Any]:
        """A failure is never an empty list."""
        try:
            found = self.call("GET", path, query={"filters": orjson.dumps(filters)} if filters else None)
        except RefusedError as error:
            raise UnreachableError(f"cannot read {path} from the Docker Engine at {self.host}: {error}") from None
        return (found["Volumes"] if path == "/volumes" else found) or []

    def find(self, path: str) -> Any:
        """None if there is no such object."""
        try:
            return self.call("GET", path)
        except RefusedError as error:
            if error.status == 404:
                return None
            raise UnreachableError(f"cannot read {path} from the Docker Engine at {self.host}: {error}") from None

    def call(self, method: str, path: str, body: object = None, **options: Unpack[Options]) -> Any:
        with self.stream(method, path, body, **options) as reply:
            data = reply.read()
        try:
            return None if method != "GET" and not data.strip() else orjson.loads(data)
        except ValueError:
            raise UnreachableError(f"the Docker Engine at {self.host} answered {path} with no JSON") from None

    @contextmanager
    def stream(
        self, method: str, path: str, body: object = None, **options: Unpack[Options]
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        query = options.get("query")
        url = "/v{}.{}".format(*self.version) + path + (f"?{urlencode(query)}" if query else "")
        with self._reaching():
            reply = self._pool.urlopen(
                method,
                url,
                body=None if body is None else orjson.dumps(body),
                headers={"Content-Type": "application/json", **(options.get("headers") or {})},
                retries=False,
                timeout=options.get("deadline", DEADLINE),
                preload_content=False,
            )
            try:
                if reply.status >= 300:
                    raise self._refusal(reply.status, reply.read())
                yield reply
            finally:
                if not reply.isclosed():
                    reply.close()
                reply.release_conn()

    def _refusal(self, status: int, data: bytes) -> ReconcileError:
        try:
            message = str(orjson.loads(data)["message"])
        except (ValueError, KeyError, TypeError):
            message = f"HTTP {status}"
        if status == 503:
            return UnreachableError(f"the Docker Engine at {self.host} is not a working swarm manager: {message}")
        return RefusedError(status, message)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except _TRANSPORT_ERRORS as error:
            self._version = None
            cause: BaseException = error
            while deeper := next((each for each in (*cause.args, cause.__cause__) if isinstance(each, OSError)), None):
                cause = deeper
            reason = getattr(cause, "strerror", None) or str(cause)
            remedy = "check that it is running, and that DOCKER_HOST or the mounted socket leads to a manager"
            raise UnreachableError(f"cannot reach the Docker Engine at {self.host} ({reason}); {remedy}") from None
