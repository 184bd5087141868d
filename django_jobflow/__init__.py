"""Background jobs and pipelines for Django, kept in the project's own database."""

from django_jobflow.definition.decorator import job
from django_jobflow.definition.job import Job
from django_jobflow.definition.middleware import LanguageMiddleware, Middleware
from django_jobflow.definition.options import exponential
from django_jobflow.definition.pipeline import Batch, Chain, batch, chain
from django_jobflow.definition.schedule import schedule
from django_jobflow.definition.tasks import from_task
from django_jobflow.definition.watcher import Watcher
from django_jobflow.errors import (
    DefinitionError,
    DispatchError,
    EncodingError,
    Fail,
    InvalidAction,
    JobError,
    JobExpired,
    JobflowError,
    JobTimeout,
    LimitExceeded,
    MissingObject,
    RunNotFound,
    Snooze,
    Terminated,
    UnknownJob,
    WorkerLost,
)

# These need models, which cannot be imported while Django is still loading this package.
lazy from django_jobflow.running.context import current
lazy from django_jobflow.running.dispatching import dispatch_many
lazy from django_jobflow.running.reporting import reporting
lazy from django_jobflow.watching.run import Run, watch

__all__ = [
    "Batch",
    "Chain",
    "DefinitionError",
    "DispatchError",
    "EncodingError",
    "Fail",
    "InvalidAction",
    "Job",
    "JobError",
    "JobExpired",
    "JobTimeout",
    "JobflowError",
    "LanguageMiddleware",
    "LimitExceeded",
    "Middleware",
    "MissingObject",
    "Run",
    "RunNotFound",
    "Snooze",
    "Terminated",
    "UnknownJob",
    "Watcher",
    "WorkerLost",
    "batch",
    "chain",
    "current",
    "dispatch_many",
    "exponential",
    "from_task",
    "job",
    "reporting",
    "schedule",
    "watch",
]
