"""The endpoints. Their docstrings appear in generated schemas."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.exceptions import NotAuthenticated
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from django_jobflow.api.base import Conflict, RunView
from django_jobflow.api.listing import InOrder, NewestFirst, RunFilter
from django_jobflow.models import Node
from django_jobflow.rules.names import CANCELLED
from django_jobflow.watching.abandoned import up_to_date
from django_jobflow.watching.access import policy
from django_jobflow.watching.nodes import nodes
from django_jobflow.watching.run import Run
from django_jobflow.watching.snapshot import snapshots


class _List(RunView, ListAPIView[Node]):
    filter_backends = (RunFilter,)

    def rows(self) -> QuerySet[Node]:
        raise NotImplementedError

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.rows())) or []
        return self.get_paginated_response(snapshots(up_to_date(page)))


class Runs(_List):
    """List the signed-in user's runs, newest first."""

    pagination_class = NewestFirst

    def rows(self) -> QuerySet[Node]:
        if self.viewer.user is None:
            raise NotAuthenticated
        # Given `parent_id IS NULL`, MariaDB passes over the index of owners.
        return policy().listed(self.viewer, nodes().filter(depth=0))


class Children(_List):
    """List the steps of a pipeline, in order."""

    pagination_class = InOrder

    def rows(self) -> QuerySet[Node]:
        return nodes().filter(parent_id=self.node(policy().can_view).id, position__gte=0)


class Detail(RunView):
    """Get the state of a run."""

    def get(self, request: Request, id: str) -> Response:
        return Response(snapshots(up_to_date([self.node(policy().can_view)]))[0])


class Cancel(RunView):
    """Cancel a run. The reply is 202 while a running job has yet to stop."""

    def post(self, request: Request, id: str) -> Response:
        run = Run(self.node(policy().can_cancel)).cancel()
        if run.is_finished and run.status != CANCELLED:
            raise Conflict(_("The run has already ended."))
        return Response(run.as_dict(), 200 if run.is_finished else 202)


class Retry(RunView):
    """Resume a run that did not succeed."""

    def post(self, request: Request, id: str) -> Response:
        return Response(Run(self.node(policy().can_retry)).retry().as_dict(), 202)
