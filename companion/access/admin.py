"""Making and revoking named tokens in Django admin."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from companion.access.administration import AccessAdmin
from companion.access.models import Token
from companion.access.roles import declared_projects
from reconcile.status import timestamp


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    project = forms.ChoiceField(
        choices=lambda: [(project.name, project.name) for project in declared_projects()],
        help_text="One of the app set's projects.",
    )

    class Meta:
        model = Token
        fields = ("name", "project", "role", "expires_at")

    def clean_expires_at(self) -> datetime:
        expires_at: datetime = self.cleaned_data["expires_at"]
        if expires_at <= timezone.now():
            raise forms.ValidationError("That time has passed.")
        return expires_at


@admin.register(Token)
class TokenAdmin(AccessAdmin):
    form = TokenForm
    list_display = ("name", "id", "project", "role", "state", "expires_at", "used_at", "created_by")
    list_filter = ("project", "role")
    search_fields = ("name", "project", "created_by")
    actions = ("revoke",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> Any:
        return (*self.list_display, "created_at", "revoked_at") if obj else TokenForm.Meta.fields

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: object = None) -> HttpResponse:
        one_button = {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().add_view(request, form_url, one_button)

    def save_model(self, request: Any, obj: Token, form: object, change: bool) -> None:
        obj.created_by = request.user.get_username()
        request.new_token = obj.generate()
        obj.save()

    def log_addition(self, request: HttpRequest, obj: Token, message: object) -> Any:
        self.announce(request, "create-token", f"{_described(obj)} until {timestamp(obj.expires_at)}")

    def response_add(self, request: Any, obj: Token, post_url_continue: str | None = None) -> HttpResponse:
        """In this reply alone: a message for the next page would be stored in a cookie."""
        context = {"title": f"Token {obj.name}", "token": obj, "value": request.new_token}
        return TemplateResponse(
            request, "admin/access/token/created.html", self.admin_site.each_context(request) | context
        )

    @admin.action(description="Revoke selected tokens")
    def revoke(self, request: HttpRequest, selected: QuerySet[Token]) -> None:
        tokens = list(selected.filter(revoked_at=None))
        selected.filter(revoked_at=None).update(revoked_at=timezone.now())
        for token in tokens:
            self.announce(request, "revoke-token", _described(token))
        self.report(request, "Revoked", tokens)


def _described(token: Token) -> str:
    return f"token {token.pk}, {token.name}: {token.role} of {token.project}"
