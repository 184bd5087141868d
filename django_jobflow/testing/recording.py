"""Runs one job with a watcher that keeps every report."""

from itertools import groupby
from typing import Any
from uuid import UUID, uuid4

from django_jobflow import signals
from django_jobflow.definition.watcher import Watcher
from django_jobflow.definition.work import Work, require_work
from django_jobflow.rules.record import Report
from django_jobflow.running.context import current
from django_jobflow.testing.draining import as_if_committed
from django_jobflow.watching.run import Run


class RecordingWatcher(Watcher):
    """With `cancel_after`, the job is asked to stop once it has reported that much as done."""

    def __init__(self, cancel_after: float | None = None) -> None:
        super().__init__(stop_requested=self._is_cancelled)
        self.reports: list[Report] = []  # The state after each call: done, total, message, meta.
        self._cancel_after = cancel_after

    def ping(self) -> None:
        super().ping()
        if report := self.collect():
            self.reports.append(report)

    def _is_cancelled(self) -> bool:
        return self._cancel_after is not None and (self._figures[0] or 0) >= self._cancel_after

    @property
    def figures(self) -> list[tuple[float, float | None]]:
        """Each `(done, total)`, without repeats."""
        pairs = ((each.done, each.total) for each in self.reports if each.done is not None)
        return [pair for pair, _ in groupby(pairs)]

    @property
    def messages(self) -> list[str]:
        """Each message, without repeats."""
        return [text for text, _ in groupby(each.message for each in self.reports) if text]

    @property
    def meta(self) -> dict[str, Any]:
        return dict(self._meta)


def run_job(job: Work, watcher: RecordingWatcher | None = None, owner: Any = None) -> Run:
    """Like `job.dispatch_sync()`, with `watcher` as the job's own."""
    job_id = uuid4()

    def attach(run_id: UUID, **kwargs: Any) -> None:
        if watcher and run_id == job_id:
            current().reporter = watcher

    signals.started.connect(attach)
    try:
        with as_if_committed():
            return require_work(job, "run_job()").dispatch_sync(owner, job_id)
    finally:
        signals.started.disconnect(attach)
