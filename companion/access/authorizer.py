"""The authz seam: the admin token, named tokens and people, each with its roles."""

from collections.abc import Callable, Collection
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone

from accounts import token as admin_token
from accounts.cookies import start_session
from companion.access.models import Token, digest_of
from companion.access.roles import Member, declared_projects
from seams.authz import READ, TOKEN_LOGIN, Attempt, Listing, LoginMethod, Question

ADMIN = Member(admin_token.ADMIN.name, credential="admin token", admin=True)
TOKEN_NAMES = "token:"
SESSION_KEY = "named-token"
USE_NOTED_EVERY = timedelta(minutes=1)

logins: dict[LoginMethod, Callable[[HttpRequest], Member | None]] = {}
"""The other ways to sign in, each with what recognises its sessions."""


class RoleAuthorizer(admin_token.TokenAuthorizer):
    def authenticate(self, attempt: Attempt) -> Member | None:
        if super().authenticate(attempt):
            return ADMIN
        if attempt.bearer is not None:
            return _holder(digest_of(attempt.bearer))
        if digest := attempt.request.session.get(SESSION_KEY):
            return _holder(digest)
        return next(filter(None, (recognise(attempt.request) for recognise in logins.values())), None)

    def authorize(self, question: Question) -> bool:
        if not isinstance(question.subject, Member):
            return False
        # Lists are open to all who have signed in, and `visible` narrows them.
        listing = question.action == READ and not question.application
        return listing or question.subject.may(question.action, question.project)

    def visible(self, listing: Listing) -> Collection[str]:
        if not isinstance(listing.subject, Member):
            return ()
        return [name for name, project in listing.projects.items() if listing.subject.may(listing.action, project)]

    def login_methods(self) -> list[LoginMethod]:
        return [*logins, LoginMethod(TOKEN_LOGIN.id, "Admin token or named token")]

    def sign_in(self, request: HttpRequest, token: str) -> bool:
        if not _holder(digest := digest_of(token)):
            return admin_token.sign_in(request, token)
        start_session(request, SESSION_KEY, digest)
        return True


def _holder(digest: str) -> Member | None:
    token, now = Token.objects.filter(digest=digest).first(), timezone.now()
    if not token or token.state != "active":
        return None
    if not token.used_at or now - token.used_at > USE_NOTED_EVERY:
        Token.objects.filter(pk=token.pk).update(used_at=now)
    roles = {project.name: token.role for project in declared_projects() if project.name == token.project}
    return Member(TOKEN_NAMES + token.name, credential=f"token {token.pk}", roles=roles)
