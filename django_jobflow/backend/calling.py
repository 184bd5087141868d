"""Calls a task in a worker, between the signals that Django defines."""

import json
from datetime import datetime
from typing import Any

from django.tasks import TaskContext, TaskResultStatus, signals
from django.utils.json import normalize_json

from django_jobflow.backend.backend import JobflowBackend
from django_jobflow.backend.results import change, error_of, starting
from django_jobflow.db.clock import offset, ticks
from django_jobflow.engine.events import send_safely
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
    send_safely(signals.task_started, sender, task_result=result)
    first: list[object] = [TaskContext(task_result=result)] if task.takes_context else []
    try:
        value = as_stored(task.call(*first, *job.args, **job.kwargs))
        job._type.encode_result(value)  # Receivers must not hear of a success that cannot be kept.
    except KeyboardInterrupt, Snooze:
        raise
    except BaseException as error:
        if isinstance(error, Fail | Terminated) or not job.can_retry(error):
            result.errors.append(error_of(describe(error)))
            change(result, status=TaskResultStatus.FAILED, finished_at=_now())
            # Sent from here because receivers read the exception from sys.exc_info().
            signals.task_finished.send_robust(sender, task_result=result)
        raise
    change(result, status=TaskResultStatus.SUCCESSFUL, finished_at=_now(), _return_value=value)
    send_safely(signals.task_finished, sender, task_result=result)
    return value


def _now() -> datetime:
    # No query may be made here: the task may have broken its transaction.
    return to_datetime(offset(may_query=False) + ticks())
