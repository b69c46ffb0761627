"""The people who have signed in, in Django admin."""

from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from companion.access.administration import AccessAdmin
from companion.sso.models import Person

# These would be a way to add an identity provider, and allauth keeps nothing here.
admin.site.unregister([model for model in admin.site._registry if model.__module__.startswith("allauth.")])


@admin.register(Person)
class PersonAdmin(AccessAdmin):
    list_display = ("name", "email", "member_of", "signed_in_at", "blocked_at")
    fields = (*list_display, "issuer", "subject")
    search_fields = ("name", "email", "subject")
    ordering = ("name",)
    actions = ("block", "unblock")

    @admin.display(description="groups")
    def member_of(self, person: Person) -> str:
        return ", ".join(person.groups)

    @admin.action(description="Block selected people, and end their sessions")
    def block(self, request: HttpRequest, selected: QuerySet[Person]) -> None:
        self._change(request, "block", selected, blocked_at=timezone.now(), generation=F("generation") + 1)

    @admin.action(description="Let selected people sign in again")
    def unblock(self, request: HttpRequest, selected: QuerySet[Person]) -> None:
        self._change(request, "unblock", selected, blocked_at=None)

    def _change(self, request: HttpRequest, verb: str, selected: QuerySet[Person], **changes: object) -> None:
        people = list(selected)
        selected.update(**changes)
        for person in people:
            self.announce(request, f"{verb}-person", f"{person.name} (sso {person.subject})")
        self.report(request, f"{verb.capitalize()}ed", people)
