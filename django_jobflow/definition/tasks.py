"""The way up to the backend, which needs models."""

from typing import Any

lazy from django_jobflow.backend import jobs
lazy from django_jobflow.definition.job import Job
lazy from django_jobflow.definition.jobtype import JobType


def from_task(task: Any, /, *args: Any, **kwargs: Any) -> Job:
    """A call of a `django.tasks` task as a job, to use as a step or with `.using(...)`."""
    return jobs.job_of(task, args, kwargs)


def import_task(path: str) -> JobType:
    return jobs.type_at(path)
