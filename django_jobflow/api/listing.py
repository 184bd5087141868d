"""Filters and pages for lists of runs."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from rest_framework.exceptions import ParseError
from rest_framework.filters import BaseFilterBackend
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from django_jobflow.models import Node
from django_jobflow.models.fields import to_micros
from django_jobflow.rules.names import KINDS, STATUSES

PAGE_SIZE, MAX_PAGE_SIZE = 50, 200


def _parameter(name: str, description: str, type: str = "string") -> dict[str, Any]:
    return {"name": name, "in": "query", "description": description, "schema": {"type": type}}


class RunFilter(BaseFilterBackend):
    def filter_queryset(
        self, request: Request, queryset: QuerySet[Any], view: Any
    ) -> QuerySet[Any]:
        words = ",".join(request.query_params.getlist("status")).lower().replace(",", " ").split()
        if not set(words) <= set(STATUSES):
            raise ParseError(_("status must be among: %s.") % ", ".join(STATUSES), "invalid")
        if words:
            queryset = queryset.filter(status__in=set(words))
        if name := request.query_params.get("type", "").strip():
            if "\0" in name:  # No name holds one, and PostgreSQL refuses to compare it.
                return queryset.none()
            unnamed = Q(name="", kind=name) if name in KINDS else Q()
            queryset = queryset.filter(Q(name=name) | unnamed)
        return queryset

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return [
            _parameter("status", f"Any of {', '.join(STATUSES)}, separated by commas."),
            _parameter("type", "The `type` of the snapshot."),
        ]


class Pages(BasePagination):
    """The cursor is the last row's number and id.

    CursorPagination keeps only the first, and loops for ever past 1,000 rows that share it, as
    the runs of one `dispatch_many()` share their time.
    """

    field: str
    descending = False

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        size = self._size(request.query_params.get("page_size", "").strip())
        if cursor := request.query_params.get("cursor", "").strip():
            queryset = queryset.filter(self._after(cursor))
        sign = "-" if self.descending else ""
        rows = list(queryset.order_by(sign + self.field, sign + "id")[: size + 1])
        self.next = None
        if len(rows) > size:
            cursor = f"{self.number(rows[size - 1])}.{rows[size - 1].id.hex}"
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows[:size]

    def number(self, node: Node) -> int:
        raise NotImplementedError

    def _size(self, text: str) -> int:
        if text and not (text.isdecimal() and len(text) < 20 and int(text)):
            raise ParseError(_("page_size must be a positive whole number."), "invalid")
        return min(int(text or PAGE_SIZE), MAX_PAGE_SIZE)

    def _after(self, cursor: str) -> Q:
        digits, _dot, key = cursor.partition(".")
        try:
            number, last_id = int(digits[:18]), UUID(key)
        except ValueError:
            raise ParseError(_("cursor must come from a page's next link."), "invalid") from None
        past = "lt" if self.descending else "gt"
        beyond = Q((f"{self.field}__{past}", number)) | Q((f"id__{past}", last_id))
        return Q((f"{self.field}__{past}e", number)) & beyond

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "results": data})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        properties = {"next": link, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return [
            _parameter("cursor", "Where the page starts, as given in `next`."),
            _parameter("page_size", f"{PAGE_SIZE} by default, {MAX_PAGE_SIZE} at most.", "integer"),
        ]


class NewestFirst(Pages):
    field, descending = "created_at", True

    def number(self, node: Node) -> int:
        return to_micros(node.created_at)


class InOrder(Pages):
    field = "position"

    def number(self, node: Node) -> int:
        return node.position
