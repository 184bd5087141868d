"""An action for a project's own admin pages, which turns the selected objects into a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import camel_case_to_spaces, capfirst
from django.utils.translation import gettext as _

from django_jobflow.admin.base import may, record
from django_jobflow.admin.links import Links
from django_jobflow.definition.pipeline import batch
from django_jobflow.definition.work import Work
from django_jobflow.errors import DefinitionError, JobflowError
from django_jobflow.models import Pipeline

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise


def batch_action(
    make: Callable[[Any], Work],
    description: _StrOrPromise | None = None,
    *,
    name: str | None = None,
    permissions: Sequence[str] = ("change",),
    allow_failures: bool = True,
) -> Callable[..., HttpResponse | None]:
    """An admin action that dispatches `make(obj)` for each selected object, as one batch.

    `make` is a job class of one argument, or a function that returns a job or pipeline.
    """
    if isinstance(make, Work) or not callable(make):
        raise DefinitionError(
            f"batch_action() needs a job class or a function of one object, not {make!r:.120}."
        )
    name = name or getattr(make, "__name__", "")
    if not name.isidentifier():
        raise DefinitionError('This action needs a name: batch_action(..., name="reindex").')
    name = camel_case_to_spaces(name).replace(" ", "_")
    label = description or capfirst(name.replace("_", " ").strip())

    def run(model_admin: Any, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse | None:
        opts, site = model_admin.opts, model_admin.admin_site
        words = {"verbose_name": opts.verbose_name, "verbose_name_plural": opts.verbose_name_plural}
        title = str(label) % words
        work = batch((make(obj) for obj in queryset.iterator(2_000)), name=title)
        try:
            started = (work.allow_failures() if allow_failures else work).dispatch(request.user)
        except JobflowError as error:
            messages.error(request, _("Nothing was dispatched. %s") % error)
            return None
        record(request, Pipeline, started.id, title, _("Dispatched."), ADDITION)
        messages.success(request, _("Dispatched: %s.") % title)
        if site.is_registered(Pipeline) and may(request, "view_node"):
            return redirect(Links(site.name).run(started.kind, started.id))
        return None

    run.__name__ = name
    return admin.action(run, permissions=permissions, description=label)
