"""The lists of pipelines, jobs and watches, and the page and actions of each run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from django_jobflow import db
from django_jobflow.admin import acting, columns, detail, filters
from django_jobflow.admin.actions import ACTIONS, CANCEL, DELETE, Action
from django_jobflow.admin.base import ReadOnlyAdmin, may, require
from django_jobflow.admin.cards import Card, rows
from django_jobflow.admin.changelist import MOST, RunList, as_id, search
from django_jobflow.admin.links import MODELS
from django_jobflow.engine import rescue
from django_jobflow.errors import RunNotFound
from django_jobflow.models import Node, Worker
from django_jobflow.watching.run import watch


def _for_selected(action: Action) -> Callable[..., HttpResponse | None]:
    def run(model_admin: RunAdmin, request: HttpRequest, queryset: QuerySet[Node]) -> Any:
        chosen = list(queryset[:MOST])
        if not request.POST.get("post"):
            return model_admin.confirm(request, action, chosen, request.get_full_path(), many=True)
        acting.carry_out(request, action, chosen, model_admin.links)
        return None

    run.__name__ = action.name
    permission = "forget" if action is DELETE else action.name  # "delete" is Django's own.
    return admin.action(run, permissions=[permission], description=action.label_for_many)


def _permission(codename: str) -> Callable[[Any, HttpRequest], bool]:
    return lambda model_admin, request: may(request, codename)


class RunAdmin(ReadOnlyAdmin):
    change_list_template = "admin/jobflow/list.html"
    list_display_links = None
    list_per_page = 50
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER
    search_fields = ("name",)
    search_help_text = _("By id, name or owner.")
    actions = [_for_selected(action) for action in ACTIONS]

    has_retry_permission = _permission("retry_node")
    has_run_now_permission = _permission("run_now_node")
    has_cancel_permission = _permission("cancel_node")
    has_force_stop_permission = _permission("force_stop_node")
    has_forget_permission = _permission("delete_node")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return rows()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[RunList]:
        return RunList

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        return search(queryset, search_term), False

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Only the filters: `?args__contains=` would give a masked secret away."""
        offered: Any = self.list_filter
        return any(lookup == each.parameter_name for each in offered)

    def get_urls(self) -> list[URLPattern]:
        show = require_safe(self.show)
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("add/", self.add_view, "add"),
            self.route("<str:object_id>/", show, "run"),
            self.route("<str:object_id>/change/", show, "change"),
            self.route("<str:object_id>/history/", self.history_view, "history"),
            *(
                self.route(f"<str:object_id>/{a.name}/", partial(self.act, action=a), a.name)
                for a in ACTIONS
            ),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(request, self.view_permission)
        node_id = as_id(request.GET.get("q", ""))
        if node_id and (node := rows().filter(pk=node_id).first()):
            return redirect(self.links.run(node.kind, node.id))
        return super().changelist_view(request, extra_context)

    def show(self, request: HttpRequest, object_id: str) -> HttpResponse:
        require(request, self.view_permission)
        try:
            node = watch(object_id).node
        except RunNotFound as error:
            return self._missing(request, error)
        if MODELS[node.kind] is not self.model:
            return redirect(self.links.run(node.kind, node.id))
        return self.render(request, "run", **detail.describe(request, node, self.links))

    def act(self, request: HttpRequest, object_id: str, action: Action) -> HttpResponse:
        require(request, self.view_permission, action.permission)
        try:
            node = watch(object_id).node
        except RunNotFound as error:
            return self._missing(request, error)
        page = self.links.run(node.kind, node.id)
        if request.method != "POST":
            return self.confirm(request, action, [node], page)
        done = acting.carry_out(request, action, [node], self.links)
        if done and action is DELETE:
            return redirect(self.links.list_of(node.kind))
        return redirect(self.links.run(node.kind, done[0]) if done else page)

    def confirm(
        self,
        request: HttpRequest,
        action: Action,
        chosen: Sequence[Node],
        back: str,
        many: bool = False,
    ) -> HttpResponse:
        previews = acting.previews(action, chosen, self.links)
        unseen = len(chosen) - len(previews)
        subject = _("%d runs") % len(chosen)
        if len(chosen) == 1:
            subject = Card(chosen[0], self.links).title
        return self.render(
            request,
            "confirm",
            title=f"{action.label}: {subject}",
            action=action,
            previews=previews,
            unseen=unseen,
            is_capped=len(chosen) == MOST,
            is_possible=unseen or not all(preview.refusal for preview in previews),
            selected=[node.id for node in chosen] if many else [],
            back=back,
        )

    def _missing(self, request: HttpRequest, error: RunNotFound) -> HttpResponse:
        if "X-Jobflow-Poll" in request.headers:
            return HttpResponse(status=404)
        messages.warning(request, _("%s It may have been deleted.") % error)
        return redirect(self.links[str(self.opts.model_name)])


class PipelineAdmin(RunAdmin):
    list_display = columns.OF_PIPELINES
    list_filter = (
        filters.StatusFilter,
        filters.AgeFilter,
        filters.PipelineTypeFilter,
        filters.QueueFilter,
    )


class JobAdmin(RunAdmin):
    list_display = columns.OF_JOBS
    list_filter = (
        filters.ParentFilter,
        filters.ErrorFilter,
        filters.JobStatusFilter,
        filters.AgeFilter,
        filters.QueueFilter,
        filters.JobTypeFilter,
    )


class WatchAdmin(RunAdmin):
    list_display = columns.OF_WATCHES
    list_filter = (filters.StatusFilter, filters.AgeFilter)
    actions = [_for_selected(CANCEL), _for_selected(DELETE)]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(request, self.view_permission)
        # A project that only watches has no worker to notice that a process has died.
        callers = Worker.objects.using(db.alias()).filter(run_id__isnull=False)
        for caller in rescue.overdue(callers):
            if caller.run_id:
                rescue.expire(caller.run_id)
        return super().changelist_view(request, extra_context)
