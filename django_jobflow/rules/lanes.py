"""Where a released job waits. It has one ticket, in one lane, until a worker claims it."""

from typing import Final

import msgspec

from django_jobflow.rules import flags
from django_jobflow.rules.record import SECOND, Record, read_spec

SOLO: Final = "p:"  # + queue: ready, but passed on by a process that has other threads
READY: Final = "q:"  # + queue
GATE: Final = "g:"  # + gate key: held back by a limit
SYNC: Final = "s:"  # + root id: for the caller of dispatch_sync()
TIMER: Final = "t:"  # not due yet


class Ticket(msgspec.Struct, array_like=True, gc=False):
    node_id: str
    lane: str
    queue: str
    rank: int  # Minus the priority, so that one ascending index orders a lane.
    due_at: int | None


def queue_of(lane: str) -> str:
    return lane[len(READY) :]


def due_time(node: Record, earliest: int) -> int:
    """When a node that is released at `earliest` may start."""
    if not node.spec or node.flags & flags.SYNC:
        return earliest
    spec = read_spec(node.spec)
    if spec.run_at is not None:
        return max(earliest, round(spec.run_at * SECOND))
    return earliest + round((spec.delay or 0) * SECOND)


def ticket_for(job: Record, now: int, gates_passed: int = 0, ready: str = READY) -> Ticket:
    if job.flags & flags.SYNC:
        lane = SYNC + (job.root_id or job.id)
    elif job.due_at and job.due_at > now:
        return Ticket(job.id, TIMER, job.queue, 0, job.due_at)
    elif job.flags & flags.LIMITED and (gates := read_spec(job.spec).gates[gates_passed:]):
        lane = GATE + gates[0].key
    else:
        lane = ready + job.queue
    return Ticket(job.id, lane, job.queue, -job.priority, job.due_at)
