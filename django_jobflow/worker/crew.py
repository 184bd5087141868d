"""One job process and the groups in its slots, from its start to its death."""

import logging
import sys
import time

from django_jobflow.db.clock import offset, ticks
from django_jobflow.engine import presence
from django_jobflow.engine.presence import Presence
from django_jobflow.rules.names import FORCE
from django_jobflow.rules.outcome import Event
from django_jobflow.rules.record import Record
from django_jobflow.running.escort import Escort
from django_jobflow.worker import autopsy, protocol
from django_jobflow.worker.board import Board
from django_jobflow.worker.books import Books
from django_jobflow.worker.config import STALE_GRACE, Config
from django_jobflow.worker.group import Group
from django_jobflow.worker.process import JobProcess

logger = logging.getLogger("django_jobflow.worker")


class Crew:
    def __init__(
        self, threads: int, config: Config, board: Board, books: Books, here: Presence
    ) -> None:
        self.threads, self.config, self.board, self.books = threads, config, board, books
        self.here = here
        self.process: JobProcess | None = None
        self.groups: dict[int, Group] = {}  # by slot
        self.hired_at = 0
        self.failed_starts = 0
        self.has_finished_group = False
        self._too_large = False
        self._shutting_down = False

    def hire(self) -> None:
        time.sleep(min(self.failed_starts, 3))
        self.process = JobProcess(self.threads, self.here.label)
        self.hired_at, self._too_large = ticks(), False

    def dismiss(self) -> None:
        if process := self.process:
            self.process = None
            if process.is_ready:
                process.retire()
            process.reap()
            process.close()

    @property
    def is_ready(self) -> bool:
        return bool(self.process and self.process.is_ready and not self.process.killed_at)

    @property
    def jobs_left(self) -> int:
        given = self.process.jobs_given if self.process else 0
        return (self.config.max_jobs or sys.maxsize) - given

    @property
    def is_spent(self) -> bool:
        return self._too_large or self.jobs_left <= 0

    @property
    def free_slots(self) -> list[int]:
        if self.is_spent:
            return []
        return [slot for slot in range(self.threads) if slot not in self.groups]

    def assign(
        self, claim_id: str, lane: str, jobs: list[Record], is_marked: bool, clock: int
    ) -> None:
        assert self.process
        slots = self.free_slots[: len(jobs)]
        for turn, slot in enumerate(slots):
            share, stamps = jobs[turn :: len(slots)], self.process.stamps[slot]
            group = self.groups[slot] = Group(claim_id, lane, share, stamps, ticks())
            group.is_marked = is_marked
            self.process.send(
                protocol.Assignment(slot, group.claim_id, share, group.start_by, clock)
            )

    def listen(self) -> None:
        """Call this when the pipe has something to read."""
        process = self.process
        assert process
        self._hear(process.receive())
        while self.threads > 1 and not process.is_gone and process.pipe.poll():
            self._hear(process.receive())

    def _hear(self, message: protocol.Message | None) -> None:
        match message:
            case protocol.Idle(slot):
                self.groups[slot].is_idle = self.has_finished_group = True
            case protocol.Ended(slot):
                self.groups[slot].hear_end(message)
            case protocol.Reported(slot, job_id, report) if slot in self.groups:
                self.groups[slot].hear_report(job_id, report)
            case protocol.Ready() if self.process:
                self.process.is_ready, self.failed_starts = True, 0

    def collect(self, now: int) -> None:
        clock = offset(may_query=False)
        for slot, group in list(self.groups.items()):
            size = len(group.jobs)
            self.books.add(group.collect(now, clock))
            if group.is_idle:
                del self.groups[slot]
                self.board.learn(group.lane, group.index, group.seconds_per_job)
            elif len(group.jobs) < size:
                self.board.learn(group.lane, 0, 1)
            if not group.is_idle and group.running and (news := group.news(now, clock)):
                self.books.add([news])
        if self.has_finished_group and self.config.max_memory and self.process:
            self._too_large = self.process.megabytes > self.config.max_memory
        self.has_finished_group = False

    def check(self, now: int) -> None:
        """Pass on stop requests, and stop the jobs that another worker has taken over."""
        running = {g.jobs[g.index].id: g for g in self.groups.values() if g.is_marked and g.running}
        if not running or not self.process:
            return
        standing, asked = presence.check({group.claim_id for group in running.values()}, running)
        for job_id, group in running.items():
            if group.has_ended:
                continue
            if group.claim_id not in standing:
                # `now` may be from before a long wait for the database.
                group.stale_since = group.stale_since or ticks()
            if group.stale_since or job_id in asked:
                group.ask_to_stop()
            if asked.get(job_id) == FORCE or now - (group.stale_since or now) > STALE_GRACE:
                self.process.kill(now)

    def enforce_timeouts(self) -> None:
        """Called from the main thread, because the clerk may be waiting for the database."""
        process, now = self.process, ticks()
        if process and any(group.timed_out(now) for group in list(self.groups.values())):
            process.kill(now)

    def hand_back(self) -> None:
        """Called from the main thread."""
        self._shutting_down = True
        if (process := self.process) and self.groups:
            process.kill(ticks())

    def abandon(self) -> None:
        """Called from the main thread, if the clerk has not ended in time."""
        if process := self.process:
            process.kill(ticks())

    def bury(self) -> None:
        process = self.process
        assert process
        ending = process.reap()
        for message in process.last_messages():
            self._hear(message)
        if not process.is_ready:
            self.failed_starts += 1
            logger.error("A job process died as it started: %s.", ending)
        clock = offset(may_query=False)
        for group in self.groups.values():
            group.close()
            self.books.add(group.collect(ticks(), clock))
            if not group.running:
                continue
            outcome = group.about_running(Event.LOST, clock)
            if not process.killed_at:
                autopsy.lost(outcome, ending)
            elif group.timed_out(process.killed_at):
                autopsy.timed_out(outcome, Escort(self.here))
            else:
                autopsy.stopped(outcome, self._shutting_down)
            self.books.add([outcome])
        self.process, self.groups = None, {}
        process.close()
