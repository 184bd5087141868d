"""Calls a task in a worker, between the signals that Django defines."""

import json
from typing import Any

from django_jobflow import db
from django_jobflow.backend.backend import JobflowBackend
from django_jobflow.backend.framework import TaskContext, TaskResultStatus, normalize_json, signals
from django_jobflow.backend.results import change, error_of, starting
from django_jobflow.errors import Fail, Snooze, Terminated
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules.text import describe
from django_jobflow.running.context import current


def as_stored(value: object) -> Any:
    """Django promises tasks a round trip through JSON, in which tuples and keys change type."""
    return json.loads(json.dumps(normalize_json(value)))


def call(job: Any) -> Any:
    result = starting(job, current())
    task, backend = result.task, type(result.task.get_backend())
    sender = backend if issubclass(backend, JobflowBackend) else JobflowBackend

    def finish(status: str, **changes: Any) -> None:
        change(result, status=status, finished_at=to_datetime(db.now()), **changes)
        signals.task_finished.send_robust(sender, task_result=result)

    signals.task_started.send_robust(sender, task_result=result)
    first: list[object] = [TaskContext(task_result=result)] if task.takes_context else []
    try:
        value = as_stored(task.call(*first, *job.args, **job.kwargs))
        job._type.encode_result(value)  # Receivers must not hear of a success that cannot be kept.
    except (KeyboardInterrupt, Snooze):
        raise
    except BaseException as error:
        if isinstance(error, Fail | Terminated) or not job.can_retry(error):
            result.errors.append(error_of(describe(error)))
            finish(TaskResultStatus.FAILED)  # Receivers read the exception from sys.exc_info().
        raise
    finish(TaskResultStatus.SUCCESSFUL, _return_value=value)
    return value
