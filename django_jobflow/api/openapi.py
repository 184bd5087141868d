"""Tells drf-spectacular what it cannot see: tokens, status codes and empty request bodies."""

from typing import Any

from drf_spectacular.extensions import OpenApiViewExtension
from drf_spectacular.utils import OpenApiParameter, extend_schema

from django_jobflow.api import views
from django_jobflow.api.base import TOKEN_HEADER, RunView
from django_jobflow.api.serializers import JobflowRefusalSerializer, JobflowRunSerializer

_TOKEN = OpenApiParameter(TOKEN_HEADER, str, "header", description="For a run with no owner.")
_STATUSES = {
    views.Runs: (200, 400, 401, 403),
    views.Children: (200, 400, 404),
    views.Detail: (200, 404),
    views.Cancel: (200, 202, 403, 404, 409),
    views.Retry: (202, 403, 404, 409),
}


class Described(OpenApiViewExtension):  # type: ignore[no-untyped-call]
    target_class = RunView
    match_subclasses = True

    def view_replacement(self) -> Any:
        view = self.target
        if view not in _STATUSES:
            return view
        return extend_schema(
            request=None,
            parameters=[] if view is views.Runs else [_TOKEN],
            responses={
                status: JobflowRunSerializer if status < 400 else JobflowRefusalSerializer
                for status in _STATUSES[view]
            },
        )(type(view.__name__, (view,), {"__doc__": view.__doc__}))
