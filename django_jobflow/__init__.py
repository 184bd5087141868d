"""Background jobs and pipelines for Django, kept in the project's own database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from django_jobflow.running.context import current
    from django_jobflow.running.dispatching import dispatch_many
    from django_jobflow.running.reporting import reporting
    from django_jobflow.watching.run import Run, watch

# These need models, which cannot be imported while Django is still loading this package.
_LATER = {
    "current": "running.context",
    "dispatch_many": "running.dispatching",
    "reporting": "running.reporting",
    "Run": "watching.run",
    "watch": "watching.run",
}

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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATER[name]}"), name)
