"""What every view shares. Of the project's REST_FRAMEWORK setting, only authentication applies."""

from collections.abc import Callable
from typing import Any

from django.db import connections, transaction
from django.utils.cache import add_never_cache_headers
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.generics import GenericAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from django_jobflow.api.serializers import JobflowRunSerializer
from django_jobflow.errors import InvalidAction, RunNotFound
from django_jobflow.models import Node
from django_jobflow.watching import access
from django_jobflow.watching.access import Viewer

TOKEN_HEADER = "Jobflow-Token"


class Conflict(exceptions.APIException):
    status_code, default_code = 409, "conflict"


class AlwaysJSON(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class RunView(GenericAPIView[Node]):
    serializer_class: Any = JobflowRunSerializer
    queryset = Node.objects.none()
    permission_classes = ()  # The access policy decides.
    throttle_classes = ()  # A polling page would use up the quota of the project's own API.
    filter_backends: Any = ()
    renderer_classes = (JSONRenderer,)
    parser_classes = (JSONParser, FormParser, MultiPartParser)  # The CSRF check reads forms.
    content_negotiation_class: Any = AlwaysJSON
    pagination_class: Any = None
    versioning_class = None
    metadata_class = None

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Any:
        view = super().as_view(**initkwargs)
        # Under ATOMIC_REQUESTS, each poll would take SQLite's write lock.
        for alias in connections:
            view = transaction.non_atomic_requests(alias)(view)
        return view

    def get_authenticators(self) -> list[BaseAuthentication]:
        """The project's own, and the session that the progress bar relies on."""
        chosen = list(super().get_authenticators())
        if not any(isinstance(one, SessionAuthentication) for one in chosen):
            chosen.append(SessionAuthentication())
        return chosen

    @property
    def viewer(self) -> Viewer:
        request = self.request
        token = request.headers.get(TOKEN_HEADER) or request.query_params.get("token")
        return Viewer.of(request.user, token)

    def node(self, may: Callable[[Viewer, Node, Node], bool]) -> Node:
        """The node in the URL, if the viewer `may` act on it."""
        viewer, found = self.viewer, access.find(self.kwargs["id"])
        if found and may(viewer, *found):
            return found[0]
        if found and access.policy().can_view(viewer, *found):
            raise exceptions.PermissionDenied
        raise RunNotFound

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, RunNotFound):
            code = self.viewer.refusal
            exc = exceptions.NotFound(access.REFUSALS[code], code)
        elif isinstance(exc, InvalidAction):
            exc = Conflict(str(exc))
        return super().handle_exception(exc)

    def get_exception_handler(self) -> Callable[..., Response | None]:
        return _refusal

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        add_never_cache_headers(response)
        return super().finalize_response(request, response, *args, **kwargs)


def _refusal(error: Exception, context: object) -> Response | None:
    if not isinstance(error, exceptions.APIException):
        return None
    body = {"error": getattr(error.detail, "code", error.default_code), "detail": error.detail}
    challenge = getattr(error, "auth_header", None)
    headers = {"WWW-Authenticate": challenge} if challenge else {}
    return Response(body, error.status_code, headers=headers)
