"""From an ID token's claims to a person, and from a session back to that person's roles."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from accounts import cookies
from companion.access import authorizer
from companion.access.roles import Member, roles_of
from companion.configured import configured
from companion.sso.configuration import Sso
from companion.sso.models import Person

SESSION_KEY = "person"
LONGEST = 200


def remember(claims: Mapping[str, Any]) -> Person:
    email = _text(claims.get("email"))
    name = _text(claims.get("preferred_username")) or email or _text(claims["sub"])
    # Many providers let people choose their own names.
    if name.lower() == authorizer.ADMIN.name or name.lower().startswith(authorizer.TOKEN_NAMES):
        name = f"sso:{name}"
    listed = claims.get("groups")
    groups = [each for each in (listed if isinstance(listed, list) else [listed]) if isinstance(each, str)]
    facts = {"name": name, "email": email, "groups": groups, "signed_in_at": timezone.now()}
    return Person.objects.update_or_create(facts, issuer=configured(Sso).issuer, subject=claims["sub"])[0]


def start_session(request: HttpRequest, person: Person) -> None:
    cookies.start_session(request, SESSION_KEY, {"pk": person.pk, "generation": person.generation})


def recognise(request: HttpRequest) -> Member | None:
    if not (held := request.session.get(SESSION_KEY)):
        return None
    person = Person.objects.filter(issuer=configured(Sso).issuer, blocked_at=None, **held).first()
    return as_member(person) if person else None


def as_member(person: Person) -> Member:
    admin = not configured(Sso).admin_groups.isdisjoint(person.groups)
    return Member(person.name, tuple(person.groups), f"sso {person.subject}", admin, roles_of(person.groups))


def _text(claim: object) -> str:
    return "".join(filter(str.isprintable, claim[:LONGEST])).strip() if isinstance(claim, str) else ""
