"""Django's list of rows, with paging that suits a very large table."""

from typing import Any
from uuid import UUID

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.admin import columns, paging, times
from django_jobflow.admin.cards import Card, rows
from django_jobflow.admin.filters import JobStatusFilter, ParentFilter, time_column
from django_jobflow.admin.owners import keys_matching
from django_jobflow.models import Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules.names import CHAIN, FINAL, JOB, KINDS, STEP

AFTER = "after"
MOST = 500  # runs that one action takes


def search(queryset: QuerySet[Node], text: str) -> QuerySet[Node]:
    if not (words := text.split()):
        return queryset
    if node_id := as_id(text):
        return queryset.filter(pk=node_id)
    matches = Q(*(("name__icontains", word) for word in words[:10]))
    if keys := keys_matching(text.strip()):
        roots = rows().filter(owner_key__in=keys).values("pk")
        matches |= Q(owner_key__in=keys) | Q(root_id__in=roots)
    return queryset.filter(matches)


def as_id(text: str) -> UUID | None:
    try:
        return UUID(text.strip(" \t\r\n\"'/"))
    except ValueError:
        return None


class RunList(ChangeList):
    parent: Node | None = None

    @property
    def _kinds(self) -> tuple[str, ...]:
        return self.model.kinds  # type: ignore[attr-defined, no-any-return]

    def get_filters_params(self, params: Any = None) -> Any:
        return {k: v for k, v in super().get_filters_params(params).items() if k != AFTER}

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        """Every link but "older" starts again from the newest row."""
        return super().get_query_string({AFTER: None, **(new_params or {})}, remove)

    def get_ordering(self, request: HttpRequest, queryset: Any) -> list[Any]:
        return [f"-{time_column(request, self.model_admin)}"]

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> Any:
        queryset = super().get_queryset(request, exclude_parameters)
        for spec in self.filter_specs:
            if isinstance(spec, ParentFilter):
                self.parent = spec.parent
                return queryset
        if JOB in self._kinds:  # Given `kind = 'job'`, MariaDB reads the index that leads with it.
            return queryset.exclude(kind__in=[kind for kind in KINDS if kind not in self._kinds])
        queryset = queryset & self._indexed().filter(kind__in=self._kinds)
        if CHAIN in self._kinds and not self.query:
            # The outermost pipelines: roots, and those that a root job returned.
            job = rows().filter(pk=OuterRef("parent_id"), kind=JOB)
            returned = Q(Exists(job), depth=1, role=STEP, spec__contains='"added_by"')
            queryset = queryset.filter(Q(parent_id=None) | returned)
        return queryset

    def _indexed(self) -> QuerySet[Node]:
        """The rows of the index that this list reads. SQLite needs its condition word for word."""
        return rows() if JOB in self._kinds else rows().exclude(kind=JOB)

    def _parts(self) -> list[Q]:
        """Without partial indexes, one kind at a time is all that an index has in order."""
        if JOB in self._kinds or db.connection().features.supports_partial_indexes:
            return [Q()]
        return [Q(kind=kind) for kind in self._kinds]

    def get_results(self, request: HttpRequest) -> None:
        try:
            after = paging.Cursor.read(request.GET[AFTER]) if request.GET.get(AFTER) else None
        except ValueError:
            raise IncorrectLookupParameters from None
        if "X-Jobflow-Poll" in request.headers:
            # It names the rows on show, which may have left this page of this filter since.
            ids = filter(None, map(as_id, request.headers["X-Jobflow-Poll"].split(",")))
            shown = rows().filter(pk__in=list(ids)[: self.list_per_page])
            page = paging.Page(list(shown), None, shown)
        elif self.parent:
            page = paging.in_order(self.queryset, after, self.list_per_page)
        else:
            column = time_column(request, self.model_admin)
            among = self._indexed() if self._must_scan(request) else None
            size, parts = self.list_per_page, self._parts()
            page = paging.newest_first(self.queryset, column, after, size, among, parts)
        self._show(page, after)

    def _must_scan(self, request: HttpRequest) -> bool:
        by_job_status = JobStatusFilter in self.list_filter
        if by_job_status and request.GET.get("status") in JobStatusFilter.INDEXED:
            return False
        return bool(self.query or any(map(request.GET.get, ("status", "queue", "type", "error"))))

    def _show(self, page: paging.Page, after: paging.Cursor | None) -> None:
        links = self.model_admin.links  # type: ignore[attr-defined]
        self.result_list = page.rows
        columns.prepare(page.rows, links, are_steps=bool(self.parent))
        self.result_count = len(page.rows)
        if page.next and not page.horizon:
            self.result_count = page.searched.order_by().values("pk")[:MOST].count()
        self.full_result_count = self.result_count  # Equal, so that search shows no figure.
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = bool(page.rows)
        self.params.pop(AFTER, None)  # The search form repeats the others.
        self.first_url = self.get_query_string() if after else None
        self.next_url = page.next and self.get_query_string({AFTER: str(page.next)})
        self.horizon = page.horizon and times.exact(to_datetime(page.horizon))
        self.is_busy = any(node.status not in FINAL for node in page.rows)
        self.parent_card = self.parent and Card(self.parent, links)

    @property
    def heading(self) -> str:
        if self.parent_card:
            return _("Steps of %s") % self.parent_card.title
        return str(self.opts.verbose_name_plural).capitalize()
