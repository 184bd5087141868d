"""The declared schedules, with their last and next runs."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.admin import times
from django_jobflow.admin.base import PageAdmin, may, record, require
from django_jobflow.admin.cards import Card, rows
from django_jobflow.definition.schedule import declared
from django_jobflow.engine import schedules
from django_jobflow.errors import JobflowError
from django_jobflow.models import Schedule
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules.names import JOB
from django_jobflow.watching.nodes import among

_PERMISSIONS = {"pause": "pause_schedule", "resume": "pause_schedule", "run": "run_now_schedule"}
_LATE = 60  # seconds


class ScheduleAdmin(PageAdmin):
    view_permission = "view_schedule"

    def page(self, request: HttpRequest) -> HttpResponse:
        stored = {row.name: row for row in Schedule.objects.using(db.alias())}
        ids = [row.last_run_id for row in stored.values() if row.last_run_id]
        links, listed = self.links, []
        runs = {run.id: Card(run, links) for run in among(rows(), "id", ids)}
        for each in sorted(declared(), key=lambda each: each.name.lower()):
            # Until a worker has seen this rule, there is no row, or one for an older rule.
            row = stored.get(each.name) or Schedule()
            is_current = row.rule == each.rule
            next_at = row.next_at if is_current else to_datetime(each.timing.after(db.now()))
            last_run = runs.get(row.last_run_id) if row.last_run_id else None
            listed.append(
                {
                    "name": each.name,
                    "job": each.job._type.name,
                    "rule": each.rule,
                    "is_paused": row.paused,
                    "is_late": times.seconds_since(next_at) > _LATE,
                    "next": times.full(next_at),
                    "last": times.brief(row.last_at),
                    "last_run": last_run,
                    "can_run": each.overlap or not (last_run and last_run.is_live),
                }
            )
        return self.render(
            request,
            "schedules",
            title=_("Schedules"),
            schedules=listed,
            may_pause=may(request, "pause_schedule"),
            may_run=may(request, "run_now_schedule"),
        )

    def act(self, request: HttpRequest) -> HttpResponse:
        verb, name = request.POST.get("verb", ""), request.POST.get("name", "")
        if verb not in _PERMISSIONS:
            raise BadRequest("The verb is pause, resume or run.")
        require(request, self.view_permission, _PERMISSIONS[verb])
        target = self.links["schedule"]
        try:
            if verb == "run":
                run_id = schedules.run_now(name)
                if may(request, "view_node"):
                    target = self.links.run(JOB, run_id)
            else:
                schedules.set_paused(name, verb == "pause")
        except JobflowError as error:
            messages.warning(request, str(error))
        else:
            done = {
                "run": _("Dispatched the schedule “%s”."),
                "pause": _("Paused the schedule “%s”."),
                "resume": _("Resumed the schedule “%s”."),
            }[verb] % name
            record(request, Schedule, name, name, done)
            messages.success(request, done)
        return redirect(target)
