"""The lists' filters. None of them counts rows or reads the whole table for its choices."""

from collections import Counter
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from django_jobflow import db
from django_jobflow.admin.cards import short
from django_jobflow.definition.registry import declared
from django_jobflow.models import Node, Ticket
from django_jobflow.models.node import STATUS_LABELS
from django_jobflow.rules.names import BATCH, CHAIN, EXPIRED, FAILED, FINAL, JOB, RUNNING
from django_jobflow.rules.record import SECOND
from django_jobflow.watching.backlog import LANES, claimed_ids, queue_names
from django_jobflow.watching.nodes import nodes

Choices = list[tuple[str, Any]]
_RECENT_PIPELINES = 2_000


def time_column(request: HttpRequest, model_admin: Any) -> str:
    """Failed jobs are listed by when they failed, and everything else by when it was dispatched."""
    has_failed = request.GET.get("status") in (FAILED, EXPIRED) and not request.GET.get("parent")
    return (
        "failed_at" if has_failed and JobStatusFilter in model_admin.list_filter else "created_at"
    )


class Filter(admin.SimpleListFilter):
    """Keeps the rows whose `column` has the chosen value, even a value that it does not list."""

    parameter_name: str
    column = ""

    def options(self) -> Iterable[tuple[str, Any]]:
        return ()

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        options = dict(self.options())
        if value := self.value():
            options.setdefault(value, value)
        return list(options.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Node]) -> QuerySet[Node]:
        if not (value := self.value()):
            return queryset
        if "\0" in value:
            raise IncorrectLookupParameters
        return self.narrow(queryset, value)

    def narrow(self, queryset: QuerySet[Node], value: str) -> QuerySet[Node]:
        return queryset.filter(**{self.column or self.parameter_name: value})


class StatusFilter(Filter):
    title, parameter_name = _("status"), "status"

    def options(self) -> Iterable[tuple[str, Any]]:
        return [(status, label.capitalize()) for status, label in STATUS_LABELS.items()]


class JobStatusFilter(StatusFilter):
    """Status has no index, so this goes by what does say which jobs wait, run or failed."""

    INDEXED = (*LANES, RUNNING, FAILED, EXPIRED)

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        self.is_for_steps = bool(request.GET.get("parent"))
        return super().lookups(request, model_admin)

    def options(self) -> Iterable[tuple[str, Any]]:
        waiting, *others = super().options()
        lanes = {
            "ready": _("Waiting: ready"),
            "scheduled": _("Waiting: scheduled"),
            "held": _("Waiting: held by a limit"),
        }
        return [waiting, *lanes.items(), *others]

    def narrow(self, queryset: QuerySet[Node], value: str) -> QuerySet[Node]:
        if value in LANES:
            tickets = Ticket.objects.using(db.alias()).filter(LANES[value])
            return queryset.filter(pk__in=tickets.values("pk"))
        if self.is_for_steps:
            return queryset.filter(status=value)
        if value == RUNNING:
            # A job that returned a pipeline holds no claim, and runs for as long as that does.
            pipelines = nodes().exclude(kind=JOB).order_by("-created_at")
            recent = pipelines.values_list("parent_id", "status")[:_RECENT_PIPELINES]
            continued = {key for key, status in recent if key and status not in FINAL}
            return queryset.filter(pk__in={*claimed_ids(), *continued}, status=RUNNING)
        if value in (FAILED, EXPIRED):
            queryset = queryset.filter(failed_at__isnull=False)
        return queryset.filter(status=value)


class QueueFilter(Filter):
    title, parameter_name = _("queue"), "queue"

    def options(self) -> Iterable[tuple[str, Any]]:
        return [(name, name) for name in queue_names()]


class JobTypeFilter(Filter):
    title, parameter_name, column = _("type"), "type", "name"

    def options(self) -> Iterable[tuple[str, Any]]:
        labels = {each.name: short(each.name) for each in declared()}
        uses = Counter(labels.values())
        options = [(name, label if uses[label] == 1 else name) for name, label in labels.items()]
        return sorted(options, key=lambda option: option[1].lower())


class PipelineTypeFilter(Filter):
    title, parameter_name, column = _("type"), "type", "kind"

    def options(self) -> Iterable[tuple[str, Any]]:
        return [(CHAIN, _("Chain")), (BATCH, _("Batch"))]


class ErrorFilter(Filter):
    """Shows only while it is in use. The overview links to it."""

    title, parameter_name, column = _("error"), "error", "error_type"


class AgeFilter(Filter):
    title, parameter_name = _("time"), "age"
    _SECONDS = {"hour": 3_600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}

    def options(self) -> Iterable[tuple[str, Any]]:
        labels = (_("Past hour"), _("Past day"), _("Past 7 days"), _("Past 30 days"))
        return zip(self._SECONDS, labels, strict=True)

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        self.column = f"{time_column(request, model_admin)}__gte"
        return super().lookups(request, model_admin)

    def narrow(self, queryset: QuerySet[Node], value: str) -> QuerySet[Node]:
        if value not in self._SECONDS:
            raise IncorrectLookupParameters
        return queryset.filter(**{self.column: db.now() - self._SECONDS[value] * SECOND})


class ParentFilter(Filter):
    """Lists the steps of one pipeline, of whatever kind. The diagram links to it."""

    title, parameter_name = _("pipeline"), "parent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        if not (value := self.value()):
            return []
        try:
            self.parent = nodes().get(pk=UUID(value))
        except ValueError, Node.DoesNotExist:
            raise IncorrectLookupParameters from None
        return [(value, str(self.parent))]

    def narrow(self, queryset: QuerySet[Node], value: str) -> QuerySet[Node]:
        return queryset.filter(parent_id=self.parent.id, position__gte=0)
