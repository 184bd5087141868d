"""Finds the API's URLs, under whatever prefix and namespaces the project includes them."""

from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.urls import NoReverseMatch, URLResolver, get_resolver, get_urlconf, reverse

APP_NAME = "jobflow"


def runs_url() -> str:
    for namespace in _namespaces(get_resolver(get_urlconf())):
        with suppress(NoReverseMatch):
            return reverse(f"{namespace}:runs")
    raise ImproperlyConfigured(
        "jobflow's URLs are not included. Add this to urlpatterns, under any prefix that has no"
        ' parameters: path("jobflow/", include("django_jobflow.urls"))'
    )


def run_url(run_id: UUID) -> str:
    return f"{runs_url()}{run_id}/"


def _namespaces(resolver: URLResolver) -> Iterator[str]:
    yield from resolver.app_dict.get(APP_NAME, ())
    for name, (_, inner) in resolver.namespace_dict.items():
        yield from (f"{name}:{rest}" for rest in _namespaces(inner))
