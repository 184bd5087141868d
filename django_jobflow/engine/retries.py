"""Decides whether a job that did not succeed waits for another try, or ends."""

import msgspec

from django_jobflow.conf import conf
from django_jobflow.db.queries import pages
from django_jobflow.db.session import ATTEMPT
from django_jobflow.engine import limits
from django_jobflow.engine.flow import Flow
from django_jobflow.errors import JobExpired, WorkerLost
from django_jobflow.rules import flags
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.lanes import READY, SOLO, ticket_for
from django_jobflow.rules.names import (
    CANCELLED,
    EXPIRED,
    FAILED,
    MAX_LOSSES,
    RUNNING,
    SKIPPED,
    STEP,
    WAITING,
    WATCH,
)
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND, Error, Record, change_spec, dump, read_spec
from django_jobflow.rules.text import describe

_NEVER_RERUN = flags.AT_MOST_ONCE | flags.SYNC


class _Attempt(msgspec.Struct):
    node_id: str
    number: int
    error: str
    worker: str | None
    started_at: int | None
    finished_at: int


class Retries:
    def __init__(self, flow: Flow, worker: str | None) -> None:
        self.flow, self.tree, self.worker = flow, flow.tree, worker
        self._attempts: list[_Attempt] = []
        self._leaving_slots: list[Record] = []

    def decide(self, job: Record, outcome: Outcome) -> None:
        match outcome.event:
            case Event.RAISED | Event.TIMED_OUT:
                self._raised(job, outcome)
            case Event.LOST | Event.INTERRUPTED | Event.HANDED_BACK:
                self._cut_short(job, outcome)
            case Event.STOPPED:
                self.flow.end(job, CANCELLED, outcome.ended_at)
            case Event.EXPIRED:
                self._unmark(job)
                self._fail(job, describe(JobExpired("The job expired before it started.")), EXPIRED)
            case Event.SNOOZED:
                self._wait(job, outcome.delay or 0)
            case Event.UNKNOWN:
                self._unknown(job, outcome)
            case Event.UNSTARTED:
                self._unmark(job)
                self._wait(job, keeps_slots=True)
            case Event.PASSED_ON:
                self._wait(job, keeps_slots=True, ready=SOLO)

    def save(self) -> None:
        for page in pages(self._attempts):
            self.tree.session.insert(ATTEMPT, Columns.of(page))
        if self._leaving_slots:
            limits.free(self.tree, self._leaving_slots)

    def _raised(self, job: Record, outcome: Outcome) -> None:
        assert outcome.error
        self._note(job, outcome.error, outcome.ended_at)
        job.failed_tries += 1
        if outcome.event is Event.TIMED_OUT:
            job.flags |= flags.UNCERTAIN
        if job.stop:
            self.flow.end(job, CANCELLED, outcome.ended_at)
        elif outcome.delay is None or self._is_halted(job):
            self._fail(job, outcome.error, at=outcome.ended_at)
        else:
            self._wait(job, outcome.delay)

    def _cut_short(self, job: Record, outcome: Outcome) -> None:
        # It may have run without its row saying so. Next time, its start is committed first.
        if outcome.event is not Event.HANDED_BACK:
            job.flags |= flags.ALONE
        if job.status != RUNNING:
            self._wait(job)
            return
        job.flags |= flags.UNCERTAIN
        error = outcome.error or describe(WorkerLost("The job's worker stopped responding."))
        if outcome.event is Event.LOST:
            job.losses += 1
            self._note(job, error)
        if job.stop:
            self.flow.end(job, CANCELLED)
        elif job.losses >= MAX_LOSSES or job.flags & _NEVER_RERUN or job.kind == WATCH:
            self._fail(job, error)
        else:
            self._requeue(job)

    def _unknown(self, job: Record, outcome: Outcome) -> None:
        assert outcome.error
        self._unmark(job)
        since = read_spec(job.spec).unknown_since or self.tree.now
        waited = (self.tree.now - since) / SECOND
        left = 0 if job.flags & flags.SYNC else conf().UNKNOWN_JOB_WAIT - waited
        if left <= 0:
            self._fail(job, outcome.error)
        else:
            change_spec(job, unknown_since=since)
            self._wait(job, min(left, max(1, waited / 10), 15))

    def _unmark(self, job: Record) -> None:
        """Take back a start that was committed ahead of a try which never began."""
        if job.status == RUNNING:
            job.tries -= 1
            job.started_at = None

    def _note(self, job: Record, error: Error, at: int | None = None) -> None:
        job.error, job.error_type = dump(error), error.type
        ended_at = at or self.tree.now
        self._attempts.append(
            _Attempt(job.id, job.tries, job.error, self.worker, job.started_at, ended_at)
        )

    def _fail(self, job: Record, error: Error, status: str = FAILED, at: int | None = None) -> None:
        job.error, job.error_type, job.failed_at = dump(error), error.type, self.tree.now
        self.flow.end(job, status, at)

    def _is_halted(self, job: Record) -> bool:
        parent = self.tree.parent(job)
        return bool(parent and job.role == STEP and parent.halt)

    def _wait(
        self, job: Record, delay: float | None = None, keeps_slots: bool = False, ready: str = READY
    ) -> None:
        if self._is_halted(job) and not job.stop:
            self.flow.end(job, SKIPPED)
        else:
            self._requeue(job, delay, keeps_slots, ready)

    def _requeue(
        self, job: Record, delay: float | None = None, keeps_slots: bool = False, ready: str = READY
    ) -> None:
        """Without a delay it keeps its place in the queue."""
        if job.stop:
            self.flow.end(job, CANCELLED)
            return
        job.status = WAITING
        if delay is not None:
            job.due_at = self.tree.now + round(delay * SECOND)
        elif job.due_at:
            # Another's clock found it due. Back among the timers, it would wait for its own slot.
            job.due_at = min(job.due_at, self.tree.now)
        if job.flags & flags.LIMITED and not keeps_slots:
            self._leaving_slots.append(job)
        gates_passed = len(read_spec(job.spec).gates) if keeps_slots else 0
        self.tree.enqueue(ticket_for(job, self.tree.now, gates_passed, ready))
