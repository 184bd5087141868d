"""The clerk's view of the jobs that one slot has been given: turns stamps into outcomes."""

from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND, Record, Report
from django_jobflow.worker.config import START_WITHIN, TICK
from django_jobflow.worker.protocol import COMMITTED, DEADLINE, HEADER, STOP, Ended

_UNSTARTED_EVENTS = (Event.EXPIRED, Event.UNKNOWN)


class Group:
    def __init__(
        self, claim_id: str, lane: str, jobs: list[Record], stamps: memoryview, now: int
    ) -> None:
        self.claim_id, self.lane, self.jobs, self.stamps = claim_id, lane, jobs, stamps
        self.start_by = now + START_WITHIN
        self.index = 0  # of the first job whose end has not been collected
        self.is_marked = False  # whether that job's row says that it is running
        self.is_idle = False  # The slot has stopped working on the group.
        self.stale_since: int | None = None
        self.report: Report | None = None
        self._reported_by = ""
        self._said: dict[int, Outcome] = {}
        used = HEADER + 2 * len(jobs)
        stamps[:used] = memoryview(bytes(8 * used)).cast("q")

    @property
    def running(self) -> Record | None:
        """The job at `index`, if it has started."""
        started = self.index < len(self.jobs) and self.stamps[HEADER + 2 * self.index] > 0
        return self.jobs[self.index] if started else None

    @property
    def is_quiet(self) -> bool:
        """Nothing more can happen to it without a message from the slot."""
        is_last = self.index == len(self.jobs) - 1
        return (self.is_marked and is_last and not self.report) or self.index == len(self.jobs)

    @property
    def seconds_per_job(self) -> float:
        if not self.index:
            return 1
        elapsed = self.stamps[HEADER + 2 * self.index - 1] - self.stamps[HEADER]
        return max(1, elapsed) / self.index / SECOND

    def close(self) -> None:
        """The process has died. A job that it was only deciding to start has not started."""
        self.is_idle = True
        for place in range(HEADER, HEADER + 2 * len(self.jobs), 2):
            self.stamps[place] = max(0, self.stamps[place])

    def hear_end(self, message: Ended) -> None:
        self._said[message.index] = message.outcome
        self.stamps[HEADER + 2 * message.index + 1] = message.at

    def hear_report(self, job_id: str, report: Report) -> None:
        self._reported_by, self.report = job_id, report

    def collect(self, now: int, offset: int) -> list[Outcome]:
        """What has happened since the last call. `now` must have been read before this call."""
        times = self.stamps[HEADER + 2 * self.index : HEADER + 2 * len(self.jobs)]
        ends = times[1::2].tolist()  # First, so that each end that is seen has its start.
        starts = times[::2].tolist()
        count = ends.index(0) if 0 in ends else len(ends)
        first, claim_id, returned = self.index, self.claim_id, Event.RETURNED
        outcomes = [
            Outcome(job, claim_id, returned, start + offset, end + offset)
            for job, start, end in zip(self.jobs[first : first + count], starts, ends, strict=False)
        ]
        for index, said in self._said.items():
            plain = outcomes[index - first]
            said.job, said.ended_at = plain.job, plain.ended_at
            said.started_at = None if said.event in _UNSTARTED_EVENTS else plain.started_at
            outcomes[index - first] = said
        self._said = {}
        if count:
            outcomes[0].marked = self.is_marked
            self.index, self.is_marked, self.stale_since = first + count, False, None
        if not (job := self.running) or job.id != self._reported_by:
            self.report = None
        if self.is_idle or now > self.start_by:
            outcomes += self._give_back(starts[count:])
        return outcomes

    def _give_back(self, starts: list[int]) -> list[Outcome]:
        keep = self.index + (starts.index(0) if 0 in starts else len(starts))
        if not self.is_idle:
            keep = max(keep, 1)  # The first job starts however late it is.
        rest, self.jobs = self.jobs[keep:], self.jobs[:keep]
        marked = self.is_marked and not keep
        return [Outcome(job, self.claim_id, Event.UNSTARTED, marked=marked) for job in rest]

    def news(self, now: int, offset: int) -> Outcome | None:
        """Say that a job is running, once it has lasted a moment or has something to report."""
        is_long = not self.is_marked and now - self.stamps[HEADER + 2 * self.index] > TICK // 2
        return self.about_running(Event.RUNNING, offset) if self.report or is_long else None

    def about_running(self, event: Event, offset: int) -> Outcome:
        started_at = self.stamps[HEADER + 2 * self.index] + offset
        outcome = Outcome(self.jobs[self.index], self.claim_id, event, started_at)
        outcome.marked, outcome.report = self.is_marked, self.report
        self.is_marked, self.report = True, None
        return outcome

    def ask_to_stop(self) -> None:
        self.stamps[STOP] = self.index + 1

    @property
    def has_ended(self) -> bool:
        """Whether the job at `index` is past its work, though that is not yet collected."""
        ended = self.stamps[HEADER + 2 * self.index + 1] > 0
        return ended or self.stamps[COMMITTED] == self.index + 1

    def timed_out(self, by: int) -> bool:
        return 0 < self.stamps[DEADLINE] <= by
