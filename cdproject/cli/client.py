"""Requests to the controller's API, and what each way of failing means to a person.

It uses urllib, which loads in a fraction of the time that httpx takes.
"""

import json
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from http.client import HTTPException, HTTPResponse, IncompleteRead
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import quote, urlencode
from urllib.request import Request

from cdproject.cli import connection
from cdproject.cli.errors import CommandError, NotFoundError, UnavailableError

API = "/api/v1"
TIMEOUT = 30.0
STREAM_TIMEOUT = 120.0
"""Several of the server's keep-alive intervals."""
MOST_ERROR_BYTES = 1 << 20
CHECK_SERVER = "Check --server or SWARMCLI_CD_SERVER."


def application_path(name: str, *rest: object) -> str:
    return f"{API}/applications/" + "/".join(quote(str(part), safe="") for part in (name, *rest))


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


class Client:
    def __init__(self, server: str, ca_cert: Path | None, token: str, *, verify: bool = True) -> None:
        self.server = connection.parse_server(server)
        self.url = self.server.geturl()
        self.timeout = TIMEOUT
        self._token = token
        self._opener = connection.opener(self.server, ca_cert, verify=verify)

    @classmethod
    def signed_in(cls, server: str, ca_cert: Path | None) -> "Client":
        return cls(server, ca_cert, connection.read_token())

    def get(self, path: str, key: str) -> Any:
        """The reply, which is only taken for the controller's if it has the key."""
        return self._document(path, key, None)

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        return self._document(path, "accepted", json.dumps(body).encode())

    def status(self) -> Any:
        return self.get(f"{API}/status", "appSet")

    def applications(self) -> Any:
        return self.get(f"{API}/applications", "applications")

    def application(self, name: str) -> Any:
        with self.about(name):
            return self.get(application_path(name), "spec")

    def names(self) -> list[str]:
        return [application["spec"]["name"] for application in self.applications()["applications"]]

    @contextmanager
    def about(self, name: str) -> Iterator[None]:
        """Turn a 404 into advice, if it is the application that is unknown."""
        try:
            yield
        except NotFoundError:
            if name in (known := self.names()):
                raise
            near = get_close_matches(name.lower(), known, n=1)
            advice = f"Did you mean {near[0]}?" if near else "`swarmcli-cd app list` shows them all."
            raise NotFoundError(f"There is no application named {name}. {advice}") from None

    def check_alive(self) -> None:
        with self._response("/healthz", self.timeout) as response:
            if response.read(16).strip() != b"ok":
                raise self._stranger(response)

    def events(self, path: str, query: Mapping[str, object]) -> Iterator[Any]:
        """The JSON data of each server-sent event."""
        with self._response(f"{path}?{urlencode(query)}", STREAM_TIMEOUT, accept="text/event-stream") as response:
            if response.headers.get_content_type() != "text/event-stream":
                raise self._stranger(response)
            yield from (json.loads(line.removeprefix(b"data:")) for line in response if line.startswith(b"data:"))

    def _document(self, path: str, key: str, body: bytes | None) -> dict[str, Any]:
        with self._response(path, self.timeout, body) as response:
            if key not in (document := _json_object(response.read())):
                raise self._stranger(response)
            return document

    @contextmanager
    def _response(
        self, path: str, timeout: float, body: bytes | None = None, accept: str = "application/json"
    ) -> Iterator[HTTPResponse]:
        headers = {"Accept": accept, "Content-Type": "application/json", "User-Agent": "swarmcli-cd"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            with self._opener.open(Request(self.url + path, body, headers), timeout=timeout) as response:
                if response.status >= 300:
                    raise self._refusal(response)
                yield response
        except URLError as error:
            raise UnavailableError(self._unreachable(error.reason)) from None
        except (OSError, HTTPException) as error:
            doubt = " It may have taken the request all the same." if body else ""
            raise UnavailableError(self._cut_off(error, timeout) + doubt) from None

    def _unreachable(self, reason: object) -> str:
        if isinstance(reason, ssl.SSLCertVerificationError):
            remedy = (
                "Give --server a name that the certificate lists."
                if "mismatch" in reason.verify_message
                else "Set --ca-cert or SWARMCLI_CD_CA_CERT to that certificate, or to the one that signed it."
            )
            if "expired" in reason.verify_message:
                remedy = "Renew it."
            return f"The certificate of {self.url} is not trusted: {reason.verify_message.rstrip('.')}. {remedy}"
        if isinstance(reason, ssl.SSLError):
            return f"{self.url} did not complete a TLS handshake. If the controller has no --tls-cert, use http://."
        route = " through the proxy in HTTPS_PROXY" if connection.proxy_for(self.server) else ""
        cause = getattr(reason, "strerror", None) or reason
        return f"Cannot reach {self.url}{route}: {cause}. Is the controller running? {CHECK_SERVER}"

    def _cut_off(self, error: Exception, timeout: float) -> str:
        if isinstance(error, TimeoutError):
            return f"{self.url} sent nothing for {timeout:g}s."
        if isinstance(error, IncompleteRead):
            return f"{self.url} closed the connection in the middle of its reply."
        hint = " If the controller was started with --tls-cert, use https://." if self.server.scheme == "http" else ""
        return f"{self.url} closed the connection without a complete HTTP reply.{hint}"

    def _refusal(self, response: HTTPResponse) -> CommandError:
        if location := response.headers.get("Location"):
            return UnavailableError(
                f"{self.url} redirects to {self._without_token(location)}. "
                "A redirect is not followed, since the token would go with it; give --server the final address."
            )
        error = _json_object(response.read(MOST_ERROR_BYTES)).get("error")
        if not isinstance(error, str):
            return self._stranger(response)
        error = self._without_token(error)
        if response.status == 401 and self._token:
            return CommandError(f"{self.url} rejected the token from {connection.token_variable()}.")
        if response.status == 401:
            return CommandError(f"{self.url} needs a token. Set {connection.TOKEN} or {connection.TOKEN_FILE}.")
        if response.status == 404:
            return NotFoundError(f"The controller answered: {error}")
        if response.status >= 500:
            return UnavailableError(f"The controller failed with HTTP {response.status}: {error}")
        return CommandError(f"The controller refused: {error}")

    def _stranger(self, response: HTTPResponse) -> UnavailableError:
        advice = "The controller behind it may be down." if response.status >= 500 else CHECK_SERVER
        reply = self._without_token(f"HTTP {response.status}, {response.headers.get_content_type()}")
        return UnavailableError(f"The reply from {self.url} ({reply}) is not from swarmcli-cd. {advice}")

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "[token]") if self._token else text
