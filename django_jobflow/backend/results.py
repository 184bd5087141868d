"""Shows a job as a `TaskResult`."""

import copy
from typing import Any
from uuid import UUID

from django.tasks.base import TaskError, TaskResult, TaskResultStatus
from django.tasks.exceptions import TaskResultDoesNotExist

from django_jobflow import db
from django_jobflow.definition.registry import lookup
from django_jobflow.errors import Terminated
from django_jobflow.models import Attempt, Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules import flags
from django_jobflow.rules.names import FINAL, RUNNING, SUCCEEDED, WAITING
from django_jobflow.rules.record import SECOND, Error, Record, read_error, read_spec
from django_jobflow.rules.text import describe
from django_jobflow.running.context import Context
from django_jobflow.watching.results import result_of

_STATUSES = {
    WAITING: TaskResultStatus.READY,
    RUNNING: TaskResultStatus.RUNNING,
    SUCCEEDED: TaskResultStatus.SUCCESSFUL,
}


def change(frozen: Any, **values: Any) -> None:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def error_of(error: Error) -> TaskError:
    return TaskError(
        exception_class_path=error.path or "builtins.Exception",
        traceback=error.traceback or f"{error.type}: {error.message}\n",
    )


def untried(task: Any, job: Any, row: Record | Node) -> Any:
    created_at = row.created_at
    return TaskResult(
        task=task,
        id=str(UUID(str(row.id))),
        status=TaskResultStatus.READY,
        enqueued_at=to_datetime(created_at) if isinstance(created_at, int) else created_at,
        started_at=None,
        finished_at=None,
        last_attempted_at=None,
        args=job.args,
        kwargs=job.kwargs,
        backend=job.backend,
        errors=[],
        worker_ids=[],
    )


def starting(job: Any, context: Context) -> Any:
    """The result of a job whose try is about to begin."""
    record, now = context.record, to_datetime(db.now())
    spec = read_spec(record.spec)
    if record.tries or record.parent_id or spec.run_at or spec.delay or spec.unknown_since:
        node = Node.objects.using(db.alias()).defer("args", "result").get(pk=record.id)
        result = untried(_task_of(job, node), job, node)
        _add_tries(result, record.tries, node.worker)
    else:  # It fell due as it was stored, which saves the query.
        result = untried(_task_of(job, record), job, record)
        change(result, enqueued_at=to_datetime(record.due_at or 0))
    result.worker_ids.append(context.host.label)
    started_at = result.started_at or now
    change(result, status=TaskResultStatus.RUNNING, started_at=started_at, last_attempted_at=now)
    return result


def stored(result_id: object) -> Any:
    try:
        node = Node.objects.using(db.alias()).get(pk=UUID(str(result_id).strip()))
    except ValueError, Node.DoesNotExist:
        raise TaskResultDoesNotExist(result_id) from None
    if not node.flags & flags.TASK:
        raise TaskResultDoesNotExist(result_id)
    job = lookup(node.name, node.flags).decode(node.args or "")
    result = untried(_task_of(job, node), job, node)
    _add_tries(result, node.tries, node.worker)
    change(
        result,
        status=_STATUSES.get(node.status, TaskResultStatus.FAILED),
        started_at=result.started_at or node.started_at,
        last_attempted_at=node.started_at,
        finished_at=node.finished_at,
    )
    if node.status == SUCCEEDED:
        change(result, _return_value=result_of(node))
    elif node.status in FINAL:  # It may have ended with no try that raised.
        reason = read_error(node.error) or describe(Terminated(f"The task was {node.status}."))
        if error_of(reason) not in result.errors[-1:]:
            result.errors.append(error_of(reason))
    return result


def _add_tries(result: Any, tries: int, last_worker: str | None) -> None:
    if not tries:
        return
    attempts = Attempt.objects.using(db.alias()).filter(node_id=result.id).order_by("pk")
    workers = {attempt.number: attempt.worker for attempt in attempts}
    result.worker_ids.extend(workers.get(n + 1) or last_worker or "" for n in range(tries))
    result.errors.extend(error_of(error) for a in attempts if (error := read_error(a.error)))
    if attempts:
        change(result, started_at=attempts[0].started_at)


def _task_of(job: Any, row: Record | Node) -> Any:
    """The declared task, with what `using()` changed."""
    task, run_at = job._task, read_spec(row.spec).run_at
    used = {
        "queue_name": row.queue,
        "priority": row.priority,
        "backend": job.backend,
        "run_after": None if run_at is None else to_datetime(round(run_at * SECOND)),
    }
    if any(getattr(task, name) != value for name, value in used.items()):
        # `using()` would refuse a queue or priority that only a pipeline may give.
        task = copy.copy(task)
        change(task, **used)
    return task
