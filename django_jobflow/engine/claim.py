"""Takes a group of jobs out of a lane, into a worker's hands."""

from typing import NamedTuple

from django_jobflow.db import Session, queries
from django_jobflow.engine import tickets
from django_jobflow.rules import flags, lanes
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import Record


class Request(NamedTuple):
    claim_id: str
    worker_id: str
    lane: str
    limit: int
    has_threads: bool = False  # The process runs other jobs at the same time.


class Claimed(NamedTuple):
    jobs: list[Record]
    more: bool  # The lane may hold more.
    lanes: set[str]  # that got tickets back, which the caller must announce


def claim(session: Session, request: Request) -> Claimed:
    """A job whose start must be committed first is claimed alone, and by no threaded process."""
    taken = jobs = queries.take(session, request.lane, request.limit)
    back: list[lanes.Ticket] = []
    if any(job.flags & flags.START_FIRST for job in taken):
        if request.has_threads:
            jobs = [job for job in taken if not job.flags & flags.START_FIRST]
            rest = [job for job in taken if job.flags & flags.START_FIRST]
            back = [_ticket(job, lanes.SOLO + job.queue) for job in rest]
        else:
            cut = next(i for i, job in enumerate(taken) if job.flags & flags.START_FIRST) or 1
            jobs, back = taken[:cut], [_ticket(job, request.lane) for job in taken[cut:]]
    used = tickets.issue(session, [Columns.of(back)]) if back else set()
    if jobs:
        queries.insert_claim(session, request.claim_id, request.worker_id, [job.id for job in jobs])
    return Claimed(jobs, len(taken) == request.limit, used)


def _ticket(job: Record, lane: str) -> lanes.Ticket:
    return lanes.Ticket(job.id, lane, job.queue, -job.priority, job.due_at)
