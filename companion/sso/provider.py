"""allauth's OpenID Connect provider, with our callback address and stricter checks of the ID token."""

# mypy: disable-error-code="import-untyped"

from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

import jwt
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.app_settings import UID_MAX_LENGTH
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest

from accounts.credentials import read_credential
from accounts.guard import RefusedError
from companion.configured import configured
from companion.sso.configuration import PREFIX, SECRET, Sso

CLOCK_SKEW_SECONDS = 60
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
ENDPOINTS = ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired; try again, and check the clocks of the provider and the controller",
    jwt.ImmatureSignatureError: "is not valid yet; check the clocks of the provider and the controller",
    jwt.InvalidIssuerError: f"is from another issuer than {PREFIX}ISSUER",
    jwt.InvalidAudienceError: f"is for another client than {PREFIX}CLIENT_ID",
    jwt.InvalidSignatureError: "is not signed with one of the provider's public keys",
}


class Exchange(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    """The requests to the identity provider."""

    basic_auth = False

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        issuer = configured(Sso).issuer
        found = _read(f"{issuer}/.well-known/openid-configuration")
        if not all(isinstance(found.get(key), str) for key in ENDPOINTS):
            raise RefusedError(502, f"{PREFIX}ISSUER is not an OpenID Connect provider")
        if found["issuer"].rstrip("/") != issuer:
            raise RefusedError(502, f"the provider calls itself another issuer than {PREFIX}ISSUER")
        return found

    def get_callback_url(self, request: HttpRequest, app: object) -> str:
        return configured(Sso).redirect_url

    def get_access_token_data(self, request: HttpRequest, app: Any, client: Any, **kwargs: Any) -> Any:
        """A client's secret goes in a header or in the form, as it was registered, and no provider says which."""
        if app.secret:
            in_header = copy(client)
            in_header.basic_auth = True
            # RFC 6749, 2.3.1.
            in_header.consumer_key, in_header.consumer_secret = quote_plus(app.client_id), quote_plus(app.secret)
            with suppress(OAuth2Error):
                return super().get_access_token_data(request, app, in_header, **kwargs)
        return super().get_access_token_data(request, app, client, **kwargs)

    def complete_login(self, request: HttpRequest, app: object, token: object, **kwargs: Any) -> Any:
        """allauth would not check the signature, and would let the user info overrule the ID token."""
        try:
            claims = self._verified(kwargs["response"].get("id_token", ""))
        except jwt.PyJWTError as error:
            raise RefusedError(401, f"the ID token {_FAULTS.get(type(error), 'is missing or malformed')}") from error
        return self.get_provider().sociallogin_from_response(request, {"id_token": claims})

    def _verified(self, id_token: str) -> dict[str, Any]:
        client_id, header = configured(Sso).client_id, jwt.get_unverified_header(id_token)
        keys = jwt.PyJWKSet.from_dict(_read(self.openid_config["jwks_uri"])).keys
        # A token need not name its key if there is only one.
        key = next(
            (key for key in keys if key.public_key_use != "enc" and header.get("kid") in (None, key.key_id)), None
        )
        if not key or header.get("alg") not in ALGORITHMS:
            raise jwt.InvalidSignatureError
        claims = jwt.decode(
            id_token,
            key.key,
            ALGORITHMS,
            {"require": ["exp", "sub"]},
            issuer=self.openid_config["issuer"],
            audience=client_id,
            leeway=CLOCK_SKEW_SECONDS,
        )
        if claims.get("azp", client_id) != client_id:
            raise jwt.InvalidAudienceError
        if not (0 < len(claims["sub"]) <= UID_MAX_LENGTH and claims["sub"].isprintable()):
            raise jwt.InvalidTokenError("its subject is unusable")
        return claims


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    """One serves a whole request, so that the provider's configuration is read once."""

    pkce_enabled_default = True

    def __init__(self, request: HttpRequest) -> None:
        client_id, secret = configured(Sso).client_id, read_credential(SECRET)
        super().__init__(request, SocialApp(provider=self.id, provider_id="sso", client_id=client_id, secret=secret))
        self.exchange = Exchange(request, "sso")

    def get_oauth2_adapter(self, request: HttpRequest) -> Exchange:
        return self.exchange

    def get_default_scope(self) -> list[str]:
        # Some providers name groups only for this scope, and others refuse a scope that they do not know.
        offered = "groups" in self.exchange.openid_config.get("scopes_supported", ())
        return [*super().get_default_scope(), *(["groups"] if offered else [])]


def _read(url: str) -> dict[str, Any]:
    with get_adapter().get_requests_session() as session:
        reply = session.get(url)
        reply.raise_for_status()
        found = reply.json()
    return found if isinstance(found, dict) else {}
