"""The default authorizer: one shared token, which may do everything."""

from collections.abc import Collection

from django.http import HttpRequest
from django.utils.crypto import constant_time_compare, salted_hmac

from accounts.cookies import start_session
from accounts.credentials import CredentialError, read_credential
from seams.authz import ACTIONS, TOKEN_LOGIN, Attempt, Listing, LoginMethod, NotReadyError, Question, Subject

VARIABLE = "SWARMCLI_CD_ADMIN_TOKEN"
SESSION_KEY = "token"
ADMIN = Subject("admin")
SHORTEST = 16
"""The API answers any number of wrong tokens, since a limit would let a stranger lock its users out."""


class TokenAuthorizer:
    def ready(self) -> None:
        try:
            token = read_credential(VARIABLE)
        except CredentialError as error:
            raise NotReadyError(str(error)) from None
        if not token:
            raise NotReadyError(f"no admin token: set {VARIABLE}, or {VARIABLE}_FILE to a file that holds one")
        if not (token.isascii() and token.isprintable()):
            raise NotReadyError("the admin token must be one line of ASCII text, since it travels in a header")
        if len(token) < SHORTEST:
            raise NotReadyError(
                f"{VARIABLE} has fewer than {SHORTEST} characters, so it could be guessed; "
                "make one with `openssl rand -hex 32`"
            )

    def authenticate(self, attempt: Attempt) -> Subject | None:
        presented = attempt.request.session.get(SESSION_KEY) if attempt.bearer is None else _digest(attempt.bearer)
        return ADMIN if presented and _is_current(presented) else None

    def authorize(self, question: Question) -> bool:
        return question.subject == ADMIN and question.action in ACTIONS

    def visible(self, listing: Listing) -> Collection[str]:
        return listing.projects.keys() if self.authorize(Question(listing.subject, listing.action)) else ()

    def login_methods(self) -> list[LoginMethod]:
        return [TOKEN_LOGIN]


def sign_in(request: HttpRequest, token: str) -> bool:
    """Give the browser a session if the token is right. The session ends when the token changes."""
    if not _is_current(digest := _digest(token)):
        return False
    start_session(request, SESSION_KEY, digest)
    return True


def _is_current(digest: str) -> bool:
    token = read_credential(VARIABLE)
    return len(token) >= SHORTEST and constant_time_compare(digest, _digest(token))


def _digest(token: str) -> str:
    """Digests are what is compared and stored, so that neither timing nor the database tells of the token."""
    return salted_hmac(__name__, token, algorithm="sha256").hexdigest()
