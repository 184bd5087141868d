"""The state of every queue at a glance."""

from typing import Any

from django.apps.registry import Apps
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from django_jobflow.admin import times
from django_jobflow.admin.base import PageAdmin, may, record, require
from django_jobflow.admin.chart import charts
from django_jobflow.definition.options import normalise
from django_jobflow.engine import queues
from django_jobflow.errors import JobflowError
from django_jobflow.models import PausedQueue
from django_jobflow.watching import backlog

_GROUPS = 20


class Overview(PausedQueue):
    """Gives the page its line in the admin's menu, which lists only models."""

    class Meta:
        apps = Apps()  # Keeps it out of migrations, content types and permissions.
        app_label = "django_jobflow"
        proxy = True
        verbose_name = verbose_name_plural = _("overview")


class OverviewAdmin(PageAdmin):
    def page(self, request: HttpRequest) -> HttpResponse:
        links, found = self.links, backlog.queues()
        groups: Any = backlog.recent_failures().values_list("name", "error_type", "status")
        groups = groups.annotate(size=Count("name"), last=Max("failed_at"))
        return self.render(
            request,
            "overview",
            title=_("Overview"),
            queues=[(queue, times.span(queue.oldest_ready)) for queue in found],
            unserved=[queue for queue in found if queue.is_unserved and not queue.paused],
            has_limits=any(queue.held for queue in found),
            may_pause=may(request, "pause_queue"),
            charts=charts(),
            failures=[
                {
                    "name": name,
                    "error": error,
                    "size": f"{size:,}",
                    "last": times.brief(last),
                    "url": links.jobs(status=status, type=name, error=error or "", age="day"),
                }
                for name, error, status, size, last in groups.order_by("-size", "name")[:_GROUPS]
            ],
        )

    def act(self, request: HttpRequest) -> HttpResponse:
        require(request, self.view_permission, "pause_queue")
        verb = request.POST.get("verb")
        if verb not in ("pause", "resume"):
            raise BadRequest("The verb is pause or resume.")
        try:
            name = normalise({"queue": request.POST.get("name", "")})["queue"]
        except JobflowError as error:
            messages.error(request, str(error))
            return redirect(self.links["overview"])
        if verb == "pause":
            queues.pause(name)
            done = _("Paused the queue “%s”. Jobs that have started will finish.") % name
        else:
            queues.resume(name)
            done = _("Resumed the queue “%s”.") % name
        record(request, PausedQueue, name, name, done)
        messages.success(request, done)
        return redirect(self.links["overview"])
