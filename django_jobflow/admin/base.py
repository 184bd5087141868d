"""What every page shares: permissions, the frame around it, and the admin's history."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from django_jobflow.admin.links import Links

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
else:
    _ModelAdmin = admin.ModelAdmin


def may(request: HttpRequest, codename: str) -> bool:
    user: Any = request.user
    return bool(user.has_perm(f"django_jobflow.{codename}"))


def require(request: HttpRequest, *codenames: str) -> None:
    if not all(may(request, codename) for codename in codenames):
        raise PermissionDenied


def record(
    request: HttpRequest, model: type[Model], key: object, name: str, what: str, flag: int = CHANGE
) -> None:
    """Add an entry to the admin's history."""
    user: Any = request.user
    LogEntry.objects.create(
        user_id=user.pk,
        content_type_id=ContentType.objects.get_for_model(model, for_concrete_model=False).pk,
        object_id=str(key),
        object_repr=name[:200],
        action_flag=flag,
        change_message=what,
    )


class ReadOnlyAdmin(_ModelAdmin):
    """No row is added, edited or deleted by hand, not even by a superuser."""

    view_permission = "view_node"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may(request, self.view_permission)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @property
    def links(self) -> Links:
        return Links(self.admin_site.name)

    def route(self, pattern: str, view: Callable[..., Any], name: str) -> URLPattern:
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        request.current_app = self.admin_site.name
        frame = {**self.admin_site.each_context(request), "opts": self.opts, "links": self.links}
        return TemplateResponse(request, f"admin/jobflow/{template}.html", frame | context)


class PageAdmin(ReadOnlyAdmin):
    """One page, whose buttons post to `act`."""

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("act/", require_POST(self.act), "act"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(request, self.view_permission)
        return self.page(request)

    def page(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    def act(self, request: HttpRequest) -> HttpResponse:
        raise PermissionDenied
