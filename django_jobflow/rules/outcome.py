"""What whoever holds a claim has to say about a job in it."""

import enum

import msgspec

from django_jobflow.rules.columns import Columns
from django_jobflow.rules.counts import Counts
from django_jobflow.rules.record import Error, Record, Report


class Plan(msgspec.Struct):
    """New nodes, ready to insert."""

    nodes: list[Columns] = []
    tickets: list[Columns] = []
    top_ids: list[str] = []
    empty_ids: list[str] = []  # released pipelines with no steps, which have yet to end
    moves: dict[str, Counts] = {}  # what the nodes add to the counts of a stored parent


class Event(enum.Enum):
    RUNNING = "running"  # The only one that keeps the job in its claim.
    RETURNED = "returned"
    RECORDED = "recorded"  # An atomic job has committed its own success.
    RAISED = "raised"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"  # It saw a stop request, and returned.
    SNOOZED = "snoozed"
    EXPIRED = "expired"
    UNKNOWN = "unknown"  # This worker has no such job class.
    LOST = "lost"
    INTERRUPTED = "interrupted"  # It was cut short through no fault of its own.
    HANDED_BACK = "handed back"  # Its worker shut down.
    UNSTARTED = "unstarted"
    PASSED_ON = "passed on"  # unstarted, to a process with one thread


class Outcome(msgspec.Struct, array_like=True, gc=False):
    job: Record  # as it was when claimed
    claim_id: str
    event: Event
    started_at: int | None = None
    ended_at: int | None = None
    marked: bool = False  # Its row has been written since it was claimed.
    result: str | None = None
    error: Error | None = None
    delay: float | None = None  # until the next try; None for no more
    report: Report | None = None
    continuation: Plan | None = None
    additions: Plan | None = None
