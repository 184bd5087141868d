"""The admin's pages. They read rows, and leave every change to the engine."""

from django.contrib import admin

from django_jobflow.admin.batches import batch_action
from django_jobflow.admin.overview import Overview, OverviewAdmin
from django_jobflow.admin.runs import JobAdmin, PipelineAdmin, WatchAdmin
from django_jobflow.admin.schedules import ScheduleAdmin
from django_jobflow.admin.workers import WorkerAdmin
from django_jobflow.models import Job, Pipeline, Schedule, Watch, Worker

__all__ = ["batch_action", "register"]


def register(site: admin.AdminSite) -> None:
    """Add jobflow's pages to a site. The default site has them already."""
    site.register(Overview, OverviewAdmin)
    site.register(Pipeline, PipelineAdmin)
    site.register(Job, JobAdmin)
    site.register(Watch, WatchAdmin)
    site.register(Worker, WorkerAdmin)
    site.register(Schedule, ScheduleAdmin)


register(admin.site)
