"""An OpenID Connect provider on loopback, and visitors who sign in to a controller with it or with a token."""

import re
import threading
from datetime import UTC, datetime, timedelta

import flask
import httpx
import jwt
import oidc_provider_mock
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug.serving import make_server

from tests.support.controller import Controller
from tests.support.inboxes import free_port


class IdentityProvider:
    """Its ID tokens are signed again with our own key, so that a test can change them first."""

    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)
        self.reset()
        app = oidc_provider_mock.app(require_nonce=True)
        app.after_request(self._amend)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        self.claims, self.configuration, self.signing_key, self.broken_path = {}, {}, self.key, None

    def enrol(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims, trust_env=False).raise_for_status()

    def _amend(self, response):
        path = flask.request.path
        if path == self.broken_path:
            return flask.Response("broken", 500)
        if path == "/jwks":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return flask.jsonify(keys=[key | {"kid": "ours"}])
        if path == "/.well-known/openid-configuration":
            return flask.jsonify(response.json | self.configuration)
        if path == "/oauth2/token" and response.status_code == 200:
            self.token_request = flask.request.form
            claims = jwt.decode(response.json["id_token"], options={"verify_signature": False}) | self.claims
            self.id_token = jwt.encode(claims, self.signing_key, "RS256", {"kid": "ours"})
            return flask.jsonify(response.json | {"id_token": self.id_token})
        return response


def sso_controller(folder, docker_host, provider, **environment):
    address = f"127.0.0.1:{free_port()}"
    environment |= {
        "SWARMCLI_CD_OIDC_ISSUER": f"{provider.url}/",
        "SWARMCLI_CD_OIDC_CLIENT_ID": "swarmcli-cd",
        "SWARMCLI_CD_OIDC_CLIENT_SECRET": "the-client's-secret",
        "SWARMCLI_CD_OIDC_REDIRECT_URL": f"http://{address}/auth/callback",
        "SWARMCLI_CD_OIDC_ADMIN_GROUPS": "platform, owners",
    }
    return Controller(folder, docker_host, folder.name, ["--listen", address], environment)


class Guest(httpx.Client):
    """Keeps cookies, and passes the CSRF check as a page's script does."""

    def __init__(self, controller, bearer=None):
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        hooks = {"request": [self._add_csrf]}
        super().__init__(base_url=controller.url, headers=headers, event_hooks=hooks, timeout=60, trust_env=False)

    def with_sso(self, subject, start="/auth/login"):
        """The callback's reply."""
        authorize = self.get(start).headers["Location"]
        return self.get(self.post(authorize, data={"sub": subject}).headers["Location"])

    def with_token(self, token):
        self.get("/ui/login")
        return self.post("/ui/login", data={"token": token})

    def name(self):
        return self.get("/ui/bootstrap.json").json().get("session", {}).get("name")

    def make_token(self, name, project, role, life=timedelta(days=1)):
        day, time = (datetime.now(UTC) + life).strftime("%F %T").split()
        fields = {"name": name, "project": project, "role": role, "expires_at_0": day, "expires_at_1": time}
        page = self.post("/admin/access/token/add/", data=fields).text
        return found[0] if (found := re.search(r"scd_[\w-]+", page)) else None

    def act(self, model, action, *selected):
        """Run one of the admin's actions."""
        return self.post(f"/admin/{model}/", data={"action": action, "_selected_action": list(map(str, selected))})

    def _add_csrf(self, request):
        if token := self.cookies.get("swarmcli_cd_csrf"):
            request.headers["X-CSRFToken"] = token
