"""The way up to the backend, which needs models and, on Django 5.2, the backport."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from django_jobflow.definition.job import Job
    from django_jobflow.definition.jobtype import JobType


def from_task(task: Any, /, *args: Any, **kwargs: Any) -> Job:
    """A call of a `django.tasks` task as a job, to use as a step or with `.using(...)`."""
    from django_jobflow.backend.jobs import job_of

    return job_of(task, args, kwargs)


def import_task(path: str) -> JobType:
    from django_jobflow.backend.jobs import type_at

    return type_at(path)
