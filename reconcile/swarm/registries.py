"""Image registries: the credential for each, and what digest a tag stands for."""

import base64
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import orjson

from reconcile.errors import ReconcileError
from reconcile.plan.situation import Resolution
from reconcile.stacks.images import split_registry
from reconcile.swarm.engine import Engine, RefusedError, UnreachableError

NO_CREDENTIAL = base64.urlsafe_b64encode(b"{}").decode()
DEADLINE = 5
AT_ONCE = 64
"""Enough that a registry that hangs keeps nobody from asking another."""
KEPT_FOR = timedelta(seconds=9)
"""Less than the shortest interval, at which tracked tags are asked about again."""
_DOCKER_HUB = frozenset({"docker.io", "index.docker.io", "registry-1.docker.io"})


class RegistryError(ReconcileError):
    pass


class Credentials:
    """A Docker config.json."""

    def __init__(self, secret: str = "", data: bytes = b"{}") -> None:
        try:
            config = orjson.loads(data.decode("utf-8-sig"))
            helpers = {_host(address) for address in config.get("credHelpers") or ()}
            store = bool(config.get("credsStore"))
            logins = {address: _login(entry) for address, entry in (config.get("auths") or {}).items()}
        except (ValueError, AttributeError, TypeError):
            raise RegistryError(f"the secret {secret} is not a config.json as `docker login` writes it") from None
        self._headers = {
            _host(address): base64.urlsafe_b64encode(orjson.dumps(login | {"serveraddress": address})).decode()
            for address, login in logins.items()
            if login
        }
        if helpers or (store and not self._headers):
            key = "credHelpers" if helpers else "credsStore"
            remedy = "log in with an empty folder as --config, so that the password is written under auths"
            raise RegistryError(
                f"the secret {secret} uses {key}, but the controller runs no credential helper; {remedy}"
            )

    def header(self, image: str) -> str | None:
        """The X-Registry-Auth for the image's registry, and no other's."""
        registry, _ = split_registry(image)
        return self._headers.get(_host(registry))


class Resolver:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pool = ThreadPoolExecutor(AT_ONCE, "registry")
        self._lock = threading.Lock()
        self._answers: dict[tuple[str, str], tuple[datetime, Future[Resolution | None]]] = {}

    def resolve(self, image: str, auth: str | None, not_before: datetime) -> Future[Resolution | None]:
        """None if the registry says that the tag does not exist. Passes with a common cause share one answer."""
        key, now = (image, auth or NO_CREDENTIAL), datetime.now(UTC)
        with self._lock:
            self._answers = {key: kept for key, kept in self._answers.items() if now < kept[0] + KEPT_FOR}
            if key not in self._answers or self._answers[key][0] < not_before:
                self._answers[key] = (now, self._pool.submit(self._ask, *key))
            return self._answers[key][1]

    def _ask(self, image: str, auth: str) -> Resolution | None:
        path = f"/distribution/{quote(image, safe='/:@')}/json"
        try:
            found = self._engine.call("GET", path, headers={"X-Registry-Auth": auth}, deadline=DEADLINE)
        except RefusedError as error:
            return None if "manifest unknown" in str(error) or "name unknown" in str(error) else Resolution()
        except UnreachableError:
            return Resolution()
        # Swarm compares a node's architecture with no variant, and so would match no node to "arm".
        platforms = (
            {
                "OS": each.get("os", ""),
                "Architecture": "" if each.get("architecture") == "arm" else each.get("architecture", ""),
            }
            for each in found.get("Platforms") or ()
        )
        return Resolution(found["Descriptor"]["digest"], tuple(platforms))


def _host(address: str) -> str:
    host = address.removeprefix("https://").removeprefix("http://").partition("/")[0].lower()
    return "docker.io" if host in _DOCKER_HUB else host


def _login(entry: Mapping[str, str]) -> dict[str, str]:
    login = {key: entry[key] for key in ("username", "password", "identitytoken", "registrytoken") if entry.get(key)}
    if entry.get("auth"):
        login["username"], _, login["password"] = base64.b64decode(entry["auth"]).decode().partition(":")
    return login
