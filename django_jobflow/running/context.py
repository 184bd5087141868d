"""What a running job knows about itself."""

import logging
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Protocol
from uuid import UUID, uuid5

from django.db import transaction

from django_jobflow import db
from django_jobflow.db import queries
from django_jobflow.definition.job import Job
from django_jobflow.definition.options import Options
from django_jobflow.definition.watcher import Watcher
from django_jobflow.definition.work import Work, require_work
from django_jobflow.engine import checkpoint
from django_jobflow.errors import DispatchError, JobError, JobflowError
from django_jobflow.models import Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules.names import EXPIRED, FAILED, JOB, STEP
from django_jobflow.rules.record import Record, read_spec
from django_jobflow.running.blocking import on_job_thread
from django_jobflow.watching.nodes import nodes
from django_jobflow.watching.results import previous_of
from django_jobflow.watching.run import Run, watch

running: ContextVar[Context | None] = ContextVar("django_jobflow.running", default=None)


def current() -> Context:
    """The context of the job that is running, anywhere below its `handle`."""
    if context := running.get():
        return context
    raise JobflowError(
        "current() was called outside a running job. To run one here, use job.dispatch_sync()."
        " In a thread that a job starts, use contextvars.copy_context().run()."
    )


class Host(Protocol):
    """Whatever runs jobs: a worker's process, or the caller's own."""

    label: str

    def new_watcher(self) -> Watcher: ...

    def limit_time(self, seconds: float) -> None: ...

    def started_at(self) -> int: ...

    def committed(self) -> None:
        """An atomic job has recorded its own success, and only its commit hooks are left."""


@dataclass(frozen=True)
class Failure:
    job: Run  # the first job that failed
    error: JobError | None
    index: int | None  # the position of the step that holds it; None in a job's own callback


class Context:
    options = Options()
    job: Job | None = None
    raised: BaseException | None = None
    reporter: Watcher | None = None  # None until the job asks for its watcher
    added: tuple[Work, ...] = ()

    def __init__(self, record: Record, claim_id: str, host: Host) -> None:
        self.record, self.claim_id, self.host = record, claim_id, host

    @property
    def id(self) -> UUID:
        return UUID(self.record.id)

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def try_index(self) -> int:
        return self.record.failed_tries + 1

    @property
    def watcher(self) -> Watcher:
        self.reporter = self.reporter or self.host.new_watcher()
        return self.reporter

    @property
    def idempotency_key(self) -> str:
        """The same on every try. It changes only when a finished job is made to run again."""
        epoch = read_spec(self.record.spec).epoch
        return str(uuid5(self.id, str(epoch)) if epoch else self.id)

    @property
    @on_job_thread
    def parent(self) -> Run | None:
        return watch(self.record.parent_id) if self.record.parent_id else None

    @cached_property
    @on_job_thread
    def previous(self) -> Any:
        return previous_of(nodes().get(pk=self.id)) if self.record.parent_id else None

    @cached_property
    @on_job_thread
    def scheduled_for(self) -> datetime | None:
        """The occurrence of a schedule that this run is for."""
        root = nodes().get(pk=self.record.root_id) if self.record.root_id else self.record
        moment = read_spec(root.spec).scheduled_for
        return None if moment is None else to_datetime(moment)

    @cached_property
    @on_job_thread
    def failure(self) -> Failure | None:
        """In a callback of a run that failed, what went wrong."""
        path = _path_up(nodes().get(pk=self.id))
        host_id = next((node.parent_id for node in path if node.role != STEP), None)
        failed = nodes().filter(status__in=(FAILED, EXPIRED))
        if not host_id or not (host := failed.filter(pk=host_id).first()):
            return None
        cause = watch(host.cause_id or host.id)
        holder = next((n for n in _path_up(cause.node) if n.parent_id == host.id), None)
        return Failure(cause, cause.error, holder.position if holder else None)

    def add(self, *works: Work | Iterable[Work]) -> None:
        """Add members to the enclosing batch, or steps after this one in the enclosing chain."""
        if not self.enclosing:
            raise DispatchError(
                "add() works only in a job that is a step of a chain or batch, and not in a"
                " callback. To continue with more work, return it from the job."
            )
        items = (item for work in works for item in _each(work))
        self.added += tuple(require_work(item, "add()") for item in items)

    @cached_property
    @on_job_thread
    def enclosing(self) -> tuple[Record, tuple[str, ...]] | None:
        """The nearest pipeline, and the jobs between: this one, and those that it continues."""
        jobs: list[str] = []
        for node in _path_up(nodes().get(pk=self.id)):
            if node.kind != JOB:
                [pipeline] = queries.load(db.session(), [db.key(node.id)])
                return None if read_spec(self.record.spec).target else (pipeline, tuple(jobs))
            if node.role != STEP:
                break
            jobs.append(db.key(node.id))
        return None

    def expired(self) -> bool:
        expires_at = read_spec(self.record.spec).expires_at
        return expires_at is not None and db.now() >= expires_at

    @on_job_thread
    def checkpoint(self, job: Job) -> None:
        save = partial(checkpoint.save, self.record.id, self.claim_id, job._type.encode(job))
        if db.alias() == "default":
            save()
        else:
            transaction.on_commit(save)


def _each(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | Work) else [value]


def _path_up(node: Node) -> Iterator[Node]:
    yield node
    while node.parent_id:
        yield (node := nodes().get(pk=node.parent_id))


def label_log_records() -> None:
    """Give every log record `jobflow_id` and `jobflow_type`, which are empty outside a job."""
    make = logging.getLogRecordFactory()

    def labelled(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record, context = make(*args, **kwargs), running.get()
        record.jobflow_id = str(context.id) if context else ""
        record.jobflow_type = context.record.name if context else ""
        return record

    logging.setLogRecordFactory(labelled)
