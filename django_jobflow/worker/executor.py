"""A job process: runs the groups that its clerk sends, and keeps no books."""

import contextlib
import contextvars
import os
import threading
import traceback
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from time import perf_counter_ns
from typing import Any

from django.db import connections, reset_queries
from django.db.transaction import TransactionManagementError

from django_jobflow.db import clock
from django_jobflow.db.access import spell_keys_like
from django_jobflow.db.connections import autocommitting, drop_if_unusable, give_back_to_pool
from django_jobflow.definition.watcher import Watcher
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND, Record
from django_jobflow.running import runner
from django_jobflow.running.context import Context
from django_jobflow.running.verdict import verdict
from django_jobflow.worker import protocol
from django_jobflow.worker.config import CHECK_EVERY, TICK
from django_jobflow.worker.protocol import COMMITTED, DEADLINE, DECIDING, HEADER, STOP, Assignment

_NO_JOB = Record("")  # The clerk has the record, so it is not sent back.


class Executor:
    def __init__(self, pipe: Any, shared: Any, threads: int, label: str) -> None:
        self.label = label
        self.news = threading.Event()
        self._pipe, self._sending = pipe, threading.Lock()
        stamps = protocol.slot_stamps(shared, threads)
        self._slots = [Slot(self, number, view) for number, view in enumerate(stamps)]

    def serve(self) -> None:
        _start_thread("jobflow-reports", self._pass_on_reports)
        connections.close_all()  # Or a query at start-up would keep a place in the pool.
        self.send(protocol.Ready())
        if len(self._slots) == 1:  # Jobs get the main thread, where they may use signals.
            self._slots[0].serve(self._assignments())
            return
        inboxes: list[SimpleQueue[Assignment]] = [SimpleQueue() for _ in self._slots]
        for slot, inbox in zip(self._slots, inboxes, strict=True):
            _start_thread(f"jobflow-{slot.number}", slot.serve, iter(inbox.get, None))
        for assignment in self._assignments():
            inboxes[assignment.slot].put(assignment)

    def _assignments(self) -> Iterator[Assignment]:
        with contextlib.suppress(EOFError, OSError):
            while data := self._pipe.recv_bytes():
                yield protocol.decode_assignment(data)

    def send(self, message: protocol.Message) -> None:
        data = protocol.encode(message)
        with self._sending:
            self._pipe.send_bytes(data)

    def _pass_on_reports(self) -> None:
        """A quiet job's report goes at once; a busy one's, a few times a second."""
        pause = None
        while True:
            self.news.wait(pause)
            self.news.clear()
            pause = min(filter(None, (slot.report() for slot in self._slots)), default=None)


class Slot:
    """One thread of the process, and the host of the job that runs on it."""

    def __init__(self, executor: Executor, number: int, stamps: memoryview) -> None:
        self.executor, self.number, self.stamps = executor, number, stamps
        self.label = executor.label
        self._jobs: list[Record] = []
        self._databases: list[Any] = []
        self._index = 0
        self._watched: tuple[str, Watcher] | None = None
        self._next_report = 0

    def serve(self, assignments: Iterator[Assignment]) -> None:
        # Each job runs in a copy, so no language, time zone or tenant leaks to the next.
        baseline = contextvars.copy_context()
        idle_since, is_connected = 0, False
        for assignment in assignments:
            clock.adopt(assignment.clock_offset)
            if not idle_since:
                spell_keys_like(assignment.claim_id)
                self._databases = autocommitting()
            elif is_connected and clock.ticks() - idle_since > TICK:
                drop_if_unusable()
            self._run(assignment, baseline)
            self.executor.send(protocol.Idle(self.number))
            # What can be is done now, while the clerk works, and not before the next job.
            is_connected, self._databases = give_back_to_pool(), autocommitting()
            reset_queries()
            idle_since = clock.ticks()
        connections.close_all()

    def _run(self, assignment: Assignment, baseline: contextvars.Context) -> None:
        stamps, claim_id, start_by = self.stamps, assignment.claim_id, assignment.start_by
        self._jobs, databases = assignment.jobs, self._databases
        for index, job in enumerate(assignment.jobs):
            # The stamp comes before the clock is read. So once the time is up, a job with no
            # stamp will never start, and the clerk may give it away.
            place = HEADER + 2 * index
            stamps[place] = DECIDING
            now = perf_counter_ns() // 1000
            if index and now > start_by:
                stamps[place] = 0
                return
            stamps[place], self._index = now, index
            context = Context(job, claim_id, self)
            try:
                outcome = baseline.copy().run(runner.run, context)
            except KeyboardInterrupt as error:  # The job raised it; the signal is ignored here.
                outcome = verdict(context, error)
            stamps[DEADLINE], self._watched = 0, None
            for database in databases:
                if not database.autocommit and database.connection:
                    outcome = _left_open(context, outcome)
                    databases = autocommitting()
                    break
            if outcome.event is Event.RETURNED and not (
                outcome.result or outcome.report or outcome.continuation or outcome.additions
            ):
                stamps[place + 1] = perf_counter_ns() // 1000
            else:
                self._tell(index, outcome)

    def _tell(self, index: int, outcome: Outcome) -> None:
        outcome.job = _NO_JOB
        self.executor.send(protocol.Ended(self.number, index, clock.ticks(), outcome))
        if outcome.event in (Event.RAISED, Event.SNOOZED):
            drop_if_unusable()

    def report(self) -> float | None:
        """Send the job's news, or return how many seconds are left until they may be sent."""
        watched, now = self._watched, clock.ticks()
        if not watched or not watched[1].has_news:
            return None
        if now < self._next_report:
            return (self._next_report - now) / SECOND
        self._next_report = now + CHECK_EVERY
        if report := watched[1].collect(clock.offset(may_query=False)):
            self.executor.send(protocol.Reported(self.number, watched[0], report))
        return None

    def new_watcher(self) -> Watcher:
        stamps, number = self.stamps, self._index + 1
        watcher = Watcher(self.executor.news.set, lambda: stamps[STOP] == number)
        self._next_report, self._watched = 0, (self._jobs[self._index].id, watcher)
        return watcher

    def limit_time(self, seconds: float) -> None:
        self.stamps[DEADLINE] = clock.ticks() + round(seconds * SECOND)

    def started_at(self) -> int:
        return self.stamps[HEADER + 2 * self._index] + clock.offset(may_query=False)

    def committed(self) -> None:
        self.stamps[COMMITTED] = self._index + 1


def _left_open(context: Context, outcome: Outcome) -> Outcome:
    """The jobs after it would write into its transaction, and nobody would commit that."""
    drop_if_unusable()
    if outcome.event not in (Event.RETURNED, Event.RECORDED):
        return outcome
    text = "The job left a transaction open or autocommit off. What it had not committed is lost."
    return verdict(context, TransactionManagementError(text))


def _start_thread(name: str, target: Callable[..., None], *args: Any) -> None:
    def guarded() -> None:
        try:
            target(*args)
        except BaseException:  # A process that has lost a thread would keep its jobs for ever.
            traceback.print_exc()
            os._exit(1)

    threading.Thread(target=guarded, name=name, daemon=True).start()
