"""A handle on one node of a tree."""

import math
import time
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self
from uuid import UUID

import msgspec
from django.db.models import Q
from msgspec.structs import asdict

from django_jobflow import db
from django_jobflow.definition.job import Job
from django_jobflow.definition.options import seconds
from django_jobflow.definition.registry import lookup
from django_jobflow.engine import cancel, checkpoint, prune, rescue, retry
from django_jobflow.errors import JobError, RunNotFound
from django_jobflow.models import Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules import flags
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import EXPIRED, FAILED, FINAL, JOB, RUNNING, WATCH
from django_jobflow.rules.record import Record, has_steps, read_error, read_report, read_spec
from django_jobflow.watching import figures
from django_jobflow.watching.nodes import among, nodes, steps_of
from django_jobflow.watching.results import result_of
from django_jobflow.watching.snapshot import Snapshot, snapshots
from django_jobflow.watching.waiting import waiting_for


def watch(id: UUID | str) -> Run:
    """The run with this id, of any job, pipeline or watch."""
    return Run(_read(id))


def _read(id: UUID | str) -> Node:
    try:
        node = nodes().get(pk=UUID(str(id).strip()))
    except ValueError, Node.DoesNotExist:
        raise RunNotFound(f"No run has the id {str(id)!r:.60}.") from None
    # Such work may have no worker at all to notice that its process has died.
    runs_in_caller = node.kind == WATCH or node.flags & flags.SYNC
    if node.status == RUNNING and runs_in_caller and rescue.expire(node.root_id or node.id):
        return nodes().get(pk=node.id)
    return node


class Run:
    """Shows the node as it was when read; `refresh()` reads it again."""

    def __init__(self, source: Node | Record) -> None:
        self._source = source

    @cached_property
    def id(self) -> UUID:
        return msgspec.convert(self._source.id, UUID)

    @cached_property
    def node(self) -> Node:
        """The row, as a model instance."""
        if isinstance(self._source, Node):
            return self._source
        values = asdict(self._source)
        if not values["created_at"]:  # The engine loads only what it needs.
            return _read(self.id)
        fields = {field.name: field for field in Node._meta.concrete_fields}
        return Node(version=1, **{k: fields[k].to_python(v) for k, v in values.items()})

    def __repr__(self) -> str:
        return f"<Run {self.name or self.kind} {self.id} {self.status}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def refresh(self) -> Self:
        self._source = self.node = _read(self.id)
        return self

    @property
    def name(self) -> str:
        return self._source.name

    @property
    def kind(self) -> str:
        return self._source.kind

    @property
    def status(self) -> str:
        return self._source.status

    @property
    def is_finished(self) -> bool:
        return self.status in FINAL

    @property
    def waiting_for(self) -> str | None:
        return waiting_for(self.node)

    @property
    def job(self) -> Job | None:
        """The job with its arguments, or None for a pipeline or watch."""
        if self.kind != JOB:
            return None
        job_id = read_spec(self._source.spec).target or db.key(self.id)
        return lookup(self.name, self._source.flags).decode(checkpoint.arguments(job_id))

    @property
    def result(self) -> Any:
        return result_of(self.node)

    @property
    def error(self) -> JobError | None:
        """The latest error of a job, or that of the first job that failed in a pipeline."""
        node = self.node
        if node.cause_id:
            node = nodes().filter(pk=node.cause_id).first() or node
        error = read_error(node.error)
        return JobError(error.type, error.message, error.traceback) if error else None

    @property
    def children(self) -> list[Run]:
        return [Run(node) for node in steps_of([self.node])]

    @property
    def callbacks(self) -> list[Run]:
        found = nodes().filter(parent_id=self.id, position__lt=0).order_by("position")
        return [Run(node) for node in found]

    @property
    def failures(self) -> list[Run]:
        """The outermost steps below this run that failed or expired."""

        def holds_some(node: Node) -> bool:
            below = read_counts(node.counts)
            return below.failed + below.expired > 0

        found, level = [], [self.node]
        steps = nodes().filter(position__gte=0).order_by("position")
        steps = steps.filter(Q(status__in=(FAILED, EXPIRED)) | Q(counts__isnull=False))
        while level := list(among(steps, "parent_id", [n.id for n in level if holds_some(n)])):
            found += [Run(node) for node in level if node.status in (FAILED, EXPIRED)]
            level = [node for node in level if node.status not in (FAILED, EXPIRED)]
        return found

    @property
    def undone(self) -> list[Run]:
        """The jobs whose `compensate()` has succeeded."""
        if self.node.flags & flags.UNDONE and not has_steps(self.node):
            return [self]
        found, level = [], [self.node]
        while level := list(steps_of(node for node in level if read_counts(node.counts).undone)):
            found += [Run(node) for node in level if node.flags & flags.UNDONE]
        return found

    @property
    def counts(self) -> dict[str, int]:
        return figures.counts(self.node).by_status

    @property
    def tries(self) -> int:
        return figures.counts(self.node).tries

    @property
    def progress(self) -> float | None:
        return figures.progress(self.node)

    @property
    def message(self) -> str | None:
        return read_report(self._source.report).message or None

    @property
    def meta(self) -> dict[str, Any]:
        return dict(read_report(self._source.report).meta)

    @property
    def last_seen(self) -> datetime | None:
        seen_at = read_report(self._source.report).seen_at
        return None if seen_at is None else to_datetime(seen_at)

    @property
    def duration(self) -> float | None:
        """Seconds since the start, or from start to end."""
        return figures.duration(self.node)

    @property
    def eta(self) -> float | None:
        """An estimate of the seconds left."""
        return figures.eta(self.node)

    def as_dict(self) -> Snapshot:
        return snapshots([self.node])[0]

    def wait(self, timeout: float | timedelta | None = None) -> Self:
        """Block until the run and its callbacks have ended."""
        limit = math.inf if timeout is None else seconds(timeout, "timeout")
        began = time.monotonic()
        while not self.refresh().is_finished or read_counts(self.node.counts).open_callbacks:
            waited = time.monotonic() - began
            if waited >= limit:
                state = "waiting for its callbacks" if self.is_finished else f"still {self.status}"
                raise TimeoutError(f"Run {self.id} is {state} after {limit:g} s.")
            time.sleep(min(max(0.005, waited / 10), 0.25, limit - waited))
        return self

    def cancel(self, force: bool = False) -> Self:
        """Cancel what waits, and ask what runs to stop. A run that has ended is left as it is."""
        cancel.cancel(db.key(self.id), force)
        return self.refresh()

    def retry(self) -> Run:
        """Resume where the run stopped. What has succeeded does not run again.

        A step that an undone job had added is deleted, so then the reopened pipeline is returned.
        """
        reopened_id = UUID(retry.retry(db.key(self.id)))
        return self.refresh() if reopened_id == self.id else watch(reopened_id)

    def forget(self) -> None:
        """Delete a whole run that has ended."""
        prune.forget(db.key(self.id))
