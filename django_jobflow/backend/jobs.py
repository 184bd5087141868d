"""Makes a Job class of each task, named by the task's path."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.tasks import Task
from django.tasks.exceptions import InvalidTask
from django.utils.module_loading import import_string

from django_jobflow.backend.calling import as_stored, call
from django_jobflow.definition.job import Job
from django_jobflow.definition.jobtype import JobType
from django_jobflow.errors import DefinitionError, UnknownJob
from django_jobflow.rules.names import DEFAULT_QUEUE


def job_of(
    task: Any, args: Sequence[Any], kwargs: Mapping[str, Any], alias: str | None = None
) -> Job:
    if not isinstance(task, Task):
        raise DefinitionError(f"from_task() needs a function with @task, not {task!r:.120}.")
    job: Job = _class_of(task.func)(*as_stored([args, kwargs]), alias or task.backend)
    # Django's defaults are left unnamed, so that those of a pipeline apply.
    if task.queue_name != DEFAULT_QUEUE:
        job = job.on_queue(task.queue_name)
    if task.priority:
        job = job.with_priority(int(task.priority))
    return job.run_at(task.run_after) if task.run_after else job


def type_at(path: str) -> JobType:
    return _class_of(_task_at(path).func)._type  # type: ignore[no-any-return]


def _task_at(path: str) -> Any:
    try:
        found = import_string(path)
    except (Exception, SystemExit) as error:
        raise UnknownJob(f"The task {path!r} cannot be imported: {error!r}") from error
    if not isinstance(found, Task):
        raise UnknownJob(f"{path!r} is not a task.")
    return found


@functools.cache
def _class_of(function: Callable[..., Any]) -> Any:
    path = f"{function.__module__}.{function.__qualname__}"
    try:
        task = _task_at(path)
        if task.func is not function:
            raise UnknownJob(f"{path!r} is another task.")
    except UnknownJob as error:
        raise InvalidTask(
            f"{error} A worker finds a task under its function's name, so put @task above a"
            " function at the top level of a module."
        ) from error

    class TaskJob(Job):
        __module__, __qualname__ = function.__module__, function.__qualname__
        __doc__ = function.__doc__
        _task = task

        args: list[Any]
        kwargs: dict[str, Any]
        backend: str

        def handle(self) -> Any:
            return call(self)

    TaskJob.__name__ = function.__name__
    return TaskJob
